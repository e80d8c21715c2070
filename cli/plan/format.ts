import { someOf } from '../../planning/rollout/wording.js';
import {
  hasChanges,
  type BundlePlan,
  type DiffGroup,
  type PartitionPlan,
  type PlanReport,
  type Remark,
} from './report.js';

/** How the parts of a report are set. */
interface Layout {
  heading(text: string): string;
  list(items: readonly string[]): string;
  details(summary: string, notes: readonly string[], diff: string): string;
}

const SHOWN = 10;
const SIGNS = { add: '+++', change: '~~~', remove: '---' };
const VERBS = { create: 'is new', update: 'changes', delete: 'is deleted', none: 'is unchanged' };

const TEXT: Layout = {
  heading: (text) => text,
  list: (items) => items.map((item) => `  ${item}`).join('\n'),
  details: (summary, notes, diff) => [`\n  ${summary}:`, ...notes, ...diff.split('\n').slice(0, -1)].join('\n    '),
};

/** Names and messages come from the repository, so none may become markup or mention anyone. */
const plain = (text: string) =>
  text.replace(/[\\`*_[\]<>&|~@#!$]/g, (char) => `&#${char.charCodeAt(0)};`).replace(/\s+/g, ' ');

const MARKDOWN: Layout = {
  heading: (text) => `### ${plain(text)}\n`,
  list: (items) => items.map((item) => `- ${plain(item)}`).join('\n'),
  details(summary, notes, diff) {
    const fence = '`'.repeat((diff.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
    const parts = [...notes.map(plain), ...(diff ? [`${fence}diff\n${diff}${fence}`] : [])];
    return `\n<details><summary>${plain(summary)}</summary>\n\n${parts.join('\n\n')}\n\n</details>`;
  },
};

export const FORMATS = {
  text: (report: PlanReport) => format(report, TEXT),
  markdown: (report: PlanReport) => format(report, MARKDOWN),
  json: (report: PlanReport) => `${JSON.stringify(report, undefined, 2)}\n`,
};

const counted = (count: number, noun = 'cluster') => `${count} ${noun}${count === 1 ? '' : 's'}`;
const named = (clusters: readonly string[]) => `${counted(clusters.length)} (${someOf(clusters, SHOWN)})`;

function format({ bundles }: PlanReport, layout: Layout): string {
  const shown = bundles.filter((bundle) => hasChanges(bundle) || bundle.errors.length > 0);
  const sections = shown.map((bundle) =>
    [
      layout.heading(`Bundle ${bundle.namespace}/${bundle.name} ${VERBS[bundle.change]}`),
      layout.list(summaryOf(bundle)),
      ...bundle.diffs.map((group) => layout.details(`On ${named(group.clusters)}`, group.notes, diffText(group))),
    ].join('\n'),
  );
  const rest = bundles.length - shown.length;
  if (rest > 0) sections.push(`No changes to ${counted(rest, shown.length > 0 ? 'other Bundle' : 'Bundle')}.`);
  return `${sections.join('\n\n')}\n`;
}

function summaryOf({ gain, update, lose, unchanged, partitions, waiting, errors, held }: BundlePlan): string[] {
  const line = (label: string, clusters: readonly string[]) =>
    clusters.length > 0 ? [`${label} ${named(clusters)}`] : [];
  const remark =
    (label: string) =>
    ({ message, clusters }: Remark) =>
      `${label}${clusters.length > 0 ? ` on ${named(clusters)}` : ''}: ${message}`;
  const lines = [
    ...errors.map(remark('Error')),
    ...line('Added to', gain),
    ...line('Updated on', update),
    ...line('Removed from', lose),
    ...(held ? [`${remark('Removal held')(held)}. To release it: ${held.command}`] : []),
    ...(unchanged > 0 ? [`Unchanged on ${counted(unchanged)}`] : []),
    ...(gain.length + update.length > 0 ? partitions.map(describePartition) : []),
    ...waiting.map(remark('Waits')),
  ];
  return lines.length > 0 ? lines : ['It targets no cluster'];
}

function describePartition(
  { name, clusters, size, maxUnavailable, requireApproval, soak }: PartitionPlan,
  index: number,
): string {
  const steps = [
    requireApproval && 'needs approval',
    clusters.length > 0 ? named(clusters) : size > 0 ? 'nothing to do' : 'matches no cluster',
    clusters.length > 1 && (maxUnavailable < clusters.length ? `${maxUnavailable} at a time` : 'all at once'),
    soak && `soaks for ${soak}`,
  ];
  return `Step ${index + 1}, ${name}: ${steps.filter(Boolean).join(', ')}`;
}

function diffText({ objects }: DiffGroup): string {
  return objects.map(({ action, object, diff }) => `${SIGNS[action]} ${action} ${object}\n${diff}`).join('');
}
