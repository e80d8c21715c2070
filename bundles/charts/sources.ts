import { posix } from 'node:path';
import type { BundleSpec } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import { chartFolder } from '../../api/names.js';
import type { HelmOptions } from '../../api/options.js';
import type { Files } from '../resources.js';
import { tidyPath } from '../scan/source-folder.js';

export type ChartSource = Pick<HelmOptions, 'chart' | 'repo' | 'version'>;

const REMOTE_CHART = /^(\w+::|\w+:\/\/|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org)\/)/;

/** True for a chart in a repository or a registry, which has versions. */
export const isPublished = ({ chart = '', repo }: ChartSource): boolean => Boolean(repo) || chart.startsWith('oci://');

/** The charts that a bundle and its targets name: folders among its files, and sources to download. */
export function chartsOf(spec: BundleSpec, files: Files, origin: string): { local: string[]; external: ChartSource[] } {
  const local = new Set<string>();
  const external = new Map<string, ChartSource>();
  for (const helm of [spec.helm ?? {}, ...(spec.targets ?? []).flatMap((target) => target.helm ?? [])]) {
    const { chart = '', repo, version } = helm;
    const folder = tidyPath(chart);
    if (!repo && files.has(posix.join(folder, 'Chart.yaml'))) local.add(folder);
    else if (repo || REMOTE_CHART.test(chart)) external.set(chartFolder(helm), { chart, repo, version });
    else if (chart.startsWith('/') || /^\.\.(\/|$)/.test(folder)) {
      throw new InputError(`${origin}: helm.chart "${chart}" lies outside the bundle's folder. Move the chart or the fleet.yaml`);
    }
  }
  // A target may supply the chart's name and leave only the repository at the top.
  const whole = [...external.values()].filter(({ chart, repo }) => chart || repo?.startsWith('oci://'));
  if (whole.length === 0 && external.size > 0) throw new InputError(`${origin}: helm.repo is set, so helm.chart must name a chart in it`);
  return { local: [...local], external: whole };
}
