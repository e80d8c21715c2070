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

const oneLine = (text: string) => text.replace(/\s+/g, ' ').slice(0, MAX_LINE);

/** Text that users or clusters wrote, with each mark that Markdown could act on escaped. */
const plain = (text: string) => oneLine(text).replace(/[\\`*_[\]<>&~|#@]|:(?=\/\/)/g, '\\$&');

/** Markdown for the Temporal UI. */
export function detailsOf(outlook: Outlook, { headline, fields }: Projection): string {
  const rollout = outlook.kind === 'planned' ? `, rollout ${outlook.memory.rollout.number}` : '';
  const waiting = (fields.summary?.nonReadyResources ?? []).slice(0, MAX_CLUSTERS);
  return [
    `**${headline.state}**: ${fields.display?.readyClusters} clusters ready${rollout}`,
    headline.message && plain(headline.message),
    partitionBars(fields.partitions)
      .map((bar) => `    ${bar.replace(/[\r\n]/g, ' ')}`)
      .join('\n'),
    waiting.map(({ name, bundleState, message }) => `- ${plain([name, message || bundleState].join(': '))}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
