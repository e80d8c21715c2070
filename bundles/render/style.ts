import { posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { chartFolder } from '../../api/names.js';
import type { DeploymentOptions } from '../../api/options.js';

type Files = ReadonlyMap<string, Buffer>;

/** Folders within the bundle, with `.` for its root. With neither, the bundle is raw YAML. */
export interface Style {
  readonly chartDir?: string;
  readonly kustomizeDir?: string;
}

/** An option that points at nothing is an error: falling back to another style would prune the release. */
export function styleOf(files: Files, options: DeploymentOptions): Style {
  return { chartDir: findChart(files, options.helm), kustomizeDir: findKustomization(files, options.kustomize?.dir) };
}

const inBundle = (path: string) => posix.join('.', path, '.').replace(/\/$/, '');

function findChart(files: Files, helm: DeploymentOptions['helm']): string | undefined {
  const { chart = '', repo = '', version = '' } = helm ?? {};
  const local = inBundle(chart || repo);
  if (files.has(posix.join(local, 'Chart.yaml'))) return local;
  if (!chart && !repo) return undefined;

  const fetched = chartFolder({ chart, repo, version });
  if (files.has(`${fetched}/Chart.yaml`)) return fetched;
  const below = new RegExp(`^\\${fetched}/[^/]+/Chart\\.yaml$`);
  const found = [...files.keys()].findLast((name) => below.test(name));
  if (found) return posix.dirname(found);
  if (repo || chart.includes(':')) {
    throw new InputError('helm.chart: the Bundle holds no copy of this external chart. Build it with "fairlead apply"');
  }
  throw new InputError(
    `helm.chart: the bundle has no ${posix.join(local, 'Chart.yaml')}. ${hint(files, 'Chart.yaml')}`,
  );
}

function findKustomization(files: Files, asked = ''): string | undefined {
  const dir = inBundle(asked);
  const file = posix.join(dir, 'kustomization.yaml');
  if (files.has(file)) return dir;
  if (dir === '.') return undefined;
  throw new InputError(`kustomize.dir: the bundle has no ${file}. ${hint(files, 'kustomization.yaml')}`);
}

function hint(files: Files, marker: string): string {
  const folders = foldersWith(files, marker).filter((folder) => !folder.startsWith('.chart/'));
  if (folders.length === 0) return `Add a ${marker} inside the bundle's folder, or remove the option`;
  return `Folders that have one: ${folders.slice(0, 10).join(', ')}`;
}

/** The folders that hold a file of one of these names. */
export function foldersWith(files: ReadonlyMap<string, unknown>, ...markers: string[]): string[] {
  return [...files.keys()].filter((name) => markers.includes(posix.basename(name))).map(posix.dirname);
}

/** Whether a file lies in one of the folders, at any depth. The root does not count. */
export function liesIn(name: string, folders: ReadonlySet<string>): boolean {
  for (let end = name.indexOf('/'); end >= 0; end = name.indexOf('/', end + 1)) {
    if (folders.has(name.slice(0, end))) return true;
  }
  return false;
}
