import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { APP_NAMESPACE, WORKSPACE } from './apps.js';
import { versionIn } from './checker/ledger.js';
import type { Change } from './history.js';

/** One file with every edit, fault, write and log line in order, from which to work out how a violation came about. */
export class Journal {
  constructor(
    readonly file: string,
    private readonly print: (line: string) => void = () => undefined,
  ) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, '');
  }

  note(text: string): void {
    appendFileSync(this.file, `${new Date().toISOString().slice(11, 23)} ${text}\n`);
  }

  say(text: string): void {
    this.note(text);
    this.print(text);
  }

  noteChange({ server, resource, path, value, order }: Change): void {
    if (!path.includes(WORKSPACE) && !path.startsWith(APP_NAMESPACE) && !resource.endsWith('queues')) return;
    this.note(`#${order} ${server} ${resource}/${path} ${value === undefined ? 'deleted' : gist(resource, value)}`);
  }
}

function gist(resource: string, value: string): string {
  const version = versionIn(value) ?? '';
  if (!value.startsWith('{')) return `${version}`;
  const { metadata, spec, status } = JSON.parse(value) as BundleDeployment;
  const ids = [spec?.deploymentID, status?.appliedDeploymentID]
    .map((id) => id?.slice(2, 8) ?? 'none')
    .join(' applied ');
  const conditions = status?.conditions?.map(({ type, status, reason, message }) =>
    [type, status, reason, message].filter(Boolean).join(':'),
  );
  const facts = [
    resource === 'bundledeployments' ? ids : version,
    metadata.labels?.['fleet.cattle.io/shard-ref'],
    metadata.deletionTimestamp && 'deleting',
  ];
  return [...facts, ...(conditions ?? [])].filter(Boolean).join(' | ');
}
