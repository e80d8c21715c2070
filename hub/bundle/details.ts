import type { BundleStatus } from '../../api/bundle.js';
import { progressBar } from '../../planning/rollout/wording.js';
import type { Outlook } from './outlook.js';
import type { Projection } from './status.js';

const MAX_BARS = 20;
const MAX_CLUSTERS = 5;
const MAX_LINE = 300;

/** One line for each partition: its name, a bar, and how many of its clusters are ready on this revision. */
export function partitionBars(partitions: BundleStatus['partitions'] = []): string[] {
  const shown = partitions.slice(0, MAX_BARS);
  const width = Math.max(0, ...shown.map(({ name = '' }) => name.length));
  return shown.map(
    ({ name = '', count = 0, unavailable = 0 }) =>
      `${name.padEnd(width)}  ${progressBar(count - unavailable, count)}  ${count - unavailable}/${count}`,
  );
}

/** Markdown for the Temporal UI. Whatever users or clusters wrote is indented as code, so it stays text. */
export function detailsOf(outlook: Outlook, { headline, fields }: Projection): string {
  const code = (lines: readonly string[]) =>
    lines.map((line) => `    ${line.replace(/[\r\n]+/g, ' ').slice(0, MAX_LINE)}`).join('\n');
  const rollout = outlook.kind === 'planned' ? `, rollout ${outlook.memory.rollout.number}` : '';
  const waiting = (fields.summary?.nonReadyResources ?? []).slice(0, MAX_CLUSTERS);
  return [
    `**${headline.state}**: ${fields.display?.readyClusters} clusters ready${rollout}`,
    code([
      ...(headline.message ? [...headline.message.split('; '), ''] : []),
      ...partitionBars(fields.partitions),
      ...(waiting.length > 0 ? [''] : []),
      ...waiting.map(({ name, bundleState, message }) => `${name}  ${bundleState}  ${message ?? ''}`.trimEnd()),
    ]),
  ].join('\n\n');
}
