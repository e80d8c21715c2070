import type { ClusterPolicy, ClusterReport } from '../../api/cluster-policy.js';
import { table } from '../print.js';

type Amounts = Readonly<Record<string, string>>;

/** Past this many, details are for `explain`. */
const MAX_DETAILED = 3;

const indented = (lines: readonly string[]) => lines.map((line) => `  ${line}`);
const section = (title: string, lines: readonly string[] = []) => (lines.length > 0 ? [title, ...indented(lines)] : []);

function quotaTable({ capacity = [], quotas = [] }: ClusterReport): string[] {
  if (capacity.length === 0) return [];
  const resources = [...new Set(capacity.flatMap((flavor) => Object.keys(flavor.resources)))].sort();
  const cells = (amounts: Amounts) => resources.map((resource) => amounts[resource] ?? '0');
  const total = (nodes?: number) => (nodes === undefined ? '(fixed)' : `(${nodes} node${nodes === 1 ? '' : 's'})`);
  return table([
    ['FLAVOR', 'QUEUE', ...resources],
    ...capacity.flatMap(({ flavor, nodes, resources: amounts }) => [
      [flavor, total(nodes), ...cells(amounts)],
      ...quotas.filter((row) => row.flavor === flavor).map((row) => ['', row.queue, ...cells(row.resources)]),
    ]),
  ]);
}

/** All that a report holds below its headline. */
export function reportLines(report: ClusterReport): string[] {
  const { problems, warnings, retiring, changes, omitted, message } = report;
  return [
    ...quotaTable(report),
    ...section('Problems:', problems),
    ...section(
      'Warnings:',
      warnings?.filter((warning) => warning !== message),
    ),
    ...section(
      'Retiring:',
      retiring?.map(({ kind, name, reason }) => `${kind} ${name}: ${reason}`),
    ),
    ...section('Once no longer paused, it would:', changes),
    ...(omitted ? [`${omitted} more entries are not shown.`] : []),
  ];
}

function hardwareOf({ capacity = [] }: ClusterReport): string {
  const devices = capacity.flatMap(({ flavor, resources }) =>
    Object.entries(resources)
      .filter(([resource, amount]) => resource !== 'cpu' && resource !== 'memory' && amount !== '0')
      .map(([resource, amount]) => `${amount} ${resource}${capacity.length > 1 ? ` (${flavor})` : ''}`),
  );
  return devices.join(', ');
}

export function policyLines({ metadata, status = {} }: ClusterPolicy): string[] {
  const { clusters = [], desiredReadyClusters = 0, states = {} } = status;
  if (clusters.length === 0) return [];
  const unlisted = desiredReadyClusters - clusters.length;
  const counts = Object.entries(states).map(([state, count]) => `${count} ${state}`);
  return [
    '',
    ...table([
      ['CLUSTER', 'STATE', 'DEVICES', 'MESSAGE'],
      ...clusters.map((report) => [report.name, report.state, hardwareOf(report), report.message]),
    ]),
    ...(unlisted > 0 ? [`and ${unlisted} more; in all, ${counts.join(', ')}`] : []),
    ...clusters.slice(0, MAX_DETAILED).flatMap((report) => {
      const lines = section(`${report.name}:`, reportLines(report));
      return lines.length > 0 ? ['', ...lines] : [];
    }),
    ...(desiredReadyClusters > MAX_DETAILED
      ? ['', `Ask about any other with: fairlead explain clusterpolicy/${metadata.name} CLUSTER`]
      : []),
  ];
}
