import type { BundleSpec } from '../../api/bundle.js';

/** The hub's namespace for everything that a campaign edits. */
export const WORKSPACE = 'chaos';
/** Where the Bundles deploy, on each cluster. */
export const APP_NAMESPACE = 'apps';
/** Every Secret value starts with this. Its length is a multiple of three, so its base64 is a prefix too. */
export const SECRET_PREFIX = 'hush-hush-hush-';
export const SHARDS = ['', 'blue'];
export const SOAK_SECONDS = 2;
/** What a policy shares out. Every sum of its weights divides this. */
export const GPUS = 180;

/** The first is the canary, and the last pulls through an agent. */
export const CLUSTERS = ['canary', 'direct', 'pulled'] as const;
export const [CANARY, DIRECT, PULLED] = CLUSTERS;

export interface App {
  readonly name: string;
  /** A `chart` is rendered ahead of time, and applied in process. A `lookup` chart needs the real helm. */
  readonly style: 'raw' | 'chart' | 'lookup';
  readonly rolloutStrategy?: BundleSpec['rolloutStrategy'];
}

const staged = (requireApproval: boolean) => ({
  maxUnavailable: 1,
  partitions: [
    { name: 'first', clusterName: CANARY, soak: `${SOAK_SECONDS}s` },
    { name: 'rest', clusterSelector: { matchLabels: { ring: 'rest' } }, requireApproval },
  ],
});

export const HELM_APP: App = { name: 'helmed', style: 'lookup' };
export const APPS: readonly App[] = [
  { name: 'plain', style: 'raw' },
  { name: 'paced', style: 'raw', rolloutStrategy: { maxUnavailable: 1 } },
  { name: 'soaked', style: 'chart', rolloutStrategy: staged(false) },
  { name: 'gated', style: 'raw', rolloutStrategy: staged(true) },
  HELM_APP,
];

export interface Version {
  /** Rises with every edit of any Bundle. */
  readonly number: number;
  /** The suffixes of the ConfigMaps that come and go. */
  readonly extras: readonly string[];
  /** The Deployment never becomes ready, or the API server refuses the Secret with a message that quotes it. */
  readonly flaw?: 'unhealthy' | 'refused';
}

/** Each file holds one object, and is named `RESOURCE.NAME.yaml`. All but one object carry the version's number. */
export function contentOf({ name, style }: App, { number, extras, flaw }: Version): BundleSpec {
  const password = `${SECRET_PREFIX}${number}.`;
  const shown = style === 'raw' ? password : '{{ .Values.password }}';
  const annotations = { version: `version~${number}~${flaw ? 'flawed' : ''}` };
  const file = (resource: string, suffix: string, object: object, stamp: object = { annotations }) => ({
    name: `${style === 'raw' ? '' : 'templates/'}${resource}.${name}-${suffix}.yaml`,
    content: JSON.stringify({ apiVersion: 'v1', metadata: { name: `${name}-${suffix}`, ...stamp }, ...object }),
  });
  const labels = { app: name };
  const containers = [{ name: 'main', image: `example.com/app:${flaw === 'unhealthy' ? 'broken' : number}` }];
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
  const resources = [
    file('configmaps', 'fixed', { kind: 'ConfigMap', data: { never: 'changes' } }, {}),
    ...extras.map((extra) => file('configmaps', extra, { kind: 'ConfigMap' })),
    file('secrets', 'login', { kind: 'Secret', stringData: { password: flaw === 'refused' ? [shown] : shown } }),
    file('deployments', 'server', { apiVersion: 'apps/v1', kind: 'Deployment', spec }),
  ];
  if (style === 'raw') return { resources };
  resources.push({ name: 'Chart.yaml', content: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n` });
  if (style === 'lookup')
    resources.push({ name: 'templates/NOTES.txt', content: '{{ len (lookup "v1" "Namespace" "" "default") }}' });
  return { resources, helm: { values: { password } } };
}
