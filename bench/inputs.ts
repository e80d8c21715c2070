import { createHash } from 'node:crypto';
import type { Bundle, BundleSpec } from '../api/bundle.js';
import { secretData } from '../api/core.js';
import type { Labels, Manifest } from '../api/object.js';
import { toYaml, toYamlStream } from '../api/yaml.js';

export const WORKSPACE = 'fleet-default';
/** Where the objects go on real clusters. */
export const APP_NAMESPACE = 'apps';

/** One revision of one application: its Bundle, and the objects that it should come to. */
export interface App {
  readonly bundle: Bundle & { spec: BundleSpec };
  readonly objects: readonly Manifest[];
  readonly revision: string;
}

export interface AppOptions {
  readonly seed: number;
  readonly name: string;
  readonly objects: number;
  /** The labels of the clusters that get it. */
  readonly selector: Labels;
  readonly revision?: number;
  /** A `lookup` chart asks the cluster something, so it cannot be rendered ahead of time. */
  readonly style?: 'raw' | 'kustomize' | 'chart' | 'lookup';
  readonly spec?: BundleSpec;
  readonly labels?: Labels;
}

export const numbered = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}-${String(index).padStart(4, '0')}`);

/** A ConfigMap named after the app. From six objects on, four of them make a workload; the rest are more ConfigMaps. */
function objectsOf({ seed, name, objects }: AppOptions, revision: string, app = name): Manifest[] {
  const filler = (key: string) => createHash('sha512').update(`${seed}/${name}/${key}`).digest('hex');
  const labels = { app };
  const object = (apiVersion: string, kind: string, rest: object, suffix = ''): Manifest => ({
    apiVersion,
    kind,
    metadata: { name: name + suffix, labels },
    ...rest,
  });
  const container = { name: 'main', image: `example.com/app:${revision}`, envFrom: [{ configMapRef: { name } }] };
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: [container] } };
  const workload = [
    object('v1', 'ServiceAccount', {}),
    object('v1', 'Secret', { data: secretData({ password: filler('password') }) }),
    object('v1', 'Service', { spec: { selector: labels, ports: [{ port: 80 }] } }),
    object('apps/v1', 'Deployment', { spec: { replicas: 2, selector: { matchLabels: labels }, template } }),
  ].slice(0, objects >= 6 ? undefined : 0);
  return [
    object('v1', 'ConfigMap', { data: { revision, settings: filler('settings') } }),
    ...numbered('', objects - workload.length - 1).map((suffix) =>
      object('v1', 'ConfigMap', { data: { settings: filler(suffix) } }, suffix),
    ),
    ...workload,
  ];
}

function filesOf(options: AppOptions, revision: string): Record<string, string> {
  const { name, style = 'raw' } = options;
  if (style === 'raw' || style === 'kustomize') {
    const kustomization = style === 'kustomize' && { 'kustomization.yaml': toYaml({ resources: ['objects.yaml'] }) };
    return { ...kustomization, 'objects.yaml': toYamlStream(objectsOf(options, revision)) };
  }
  const lookup = style === 'lookup' ? '{{- $_ := lookup "v1" "ConfigMap" .Release.Namespace "absent" -}}' : '';
  return {
    'Chart.yaml': toYaml({ apiVersion: 'v2', name, version: '1.0.0' }),
    'templates/_name.tpl': `{{- define "name" -}}${lookup}{{ .Release.Name | trunc 63 }}{{- end -}}\n`,
    'templates/objects.yaml': toYamlStream(objectsOf(options, '{{ .Values.revision }}', '{{ include `name` . }}')),
    'values.yaml': toYaml({ revision: 'none' }),
  };
}

export function makeApp(options: AppOptions): App {
  const { name, selector, labels, style } = options;
  const revision = `r${options.revision ?? 0}`;
  const spec: BundleSpec = {
    defaultNamespace: APP_NAMESPACE,
    resources: Object.entries(filesOf(options, revision)).map(([file, content]) => ({ name: file, content })),
    targets: [{ clusterSelector: { matchLabels: selector } }],
    ...((style === 'chart' || style === 'lookup') && { helm: { values: { revision } } }),
    ...options.spec,
  };
  const bundle = { metadata: { namespace: WORKSPACE, name, labels }, spec };
  return { bundle, objects: objectsOf(options, revision), revision };
}

export function makeApps(count: number, options: Omit<AppOptions, 'name'>): App[] {
  return numbered('app', count).map((name) => makeApp({ ...options, name }));
}
