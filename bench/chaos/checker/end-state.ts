import type { QueueObject } from '../../../api/kueue.js';
import { CLUSTERS, GPUS, SECRET_PREFIX } from '../apps.js';
import { revisionOf, versionIn, type Ledger } from './ledger.js';

/** How the fleet differs from what is wanted, once nothing is paused, closed, flawed or waiting for approval. */
export function differences(ledger: Ledger): string[] {
  const wishes = ledger.wishes.now;
  const stuck = wishes.entries().filter(([, { metadata }]) => metadata.deletionTimestamp);
  const unsettled = wishes.bundles().flatMap(({ metadata, status }) => {
    const { reason, message } = status?.conditions?.find(({ type }) => type === 'Progressing') ?? {};
    const count = CLUSTERS.filter((cluster) => wishes.wants(metadata.name, cluster)).length;
    const settled = reason === (count > 0 ? 'Ready' : 'NoClusters') && (status?.summary?.ready ?? 0) === count;
    return settled && status?.observedGeneration === metadata.generation
      ? []
      : `${metadata.name} is ${reason}: ${message}`;
  });
  const policies = wishes
    .policies()
    .flatMap(({ metadata, status }) =>
      status?.observedGeneration === metadata.generation && status?.display?.state === 'Ready'
        ? []
        : `policy ${metadata.name} is ${status?.display?.state}`,
    );
  const misplaced = [...ledger.placements.values()]
    .filter(({ bundle, cluster, deployment }) => !!deployment !== wishes.wants(bundle, cluster))
    .map(
      ({ bundle, cluster, deployment }) => `${bundle} has ${deployment ? 'a' : 'no'} BundleDeployment for ${cluster}`,
    );
  return [
    ...stuck.map(([key]) => `${key} is still being deleted`),
    ...unsettled,
    ...policies,
    ...misplaced,
    ...CLUSTERS.flatMap((cluster) => differencesOn(ledger, cluster).map((difference) => `${cluster}: ${difference}`)),
  ];
}

type Test = (stored: string) => boolean;

function differencesOn(ledger: Ledger, cluster: string): string[] {
  const wishes = ledger.wishes.now;
  const objects = ledger.objectsOn(cluster);
  const wanted = new Map([...wantedObjects(ledger, cluster), ...wantedQueues(ledger, cluster)]);
  const mayStay = (key: string) => {
    if (/^(\w+queues|resourceflavors)\//.test(key))
      return ledger.deletedClusters.has(cluster) && wishes.queues(cluster).size === 0;
    const [, release, bundle = ''] = /\/(sh\.helm\.release\.v1\.)?(\w+)/.exec(key) ?? [];
    return wishes.wants(bundle, cluster) ? !!release : ledger.placement(bundle, cluster).abandoned;
  };
  return [
    ...[...wanted].flatMap(([key, isRight]) => {
      const stored = objects.get(key);
      if (stored === undefined) return `${key} is missing`;
      return isRight(stored) ? [] : `${key} is not as wanted`;
    }),
    ...[...objects.keys()].filter((key) => !wanted.has(key) && !mayStay(key)).map((key) => `${key} is left over`),
  ];
}

function wantedObjects(ledger: Ledger, cluster: string): [string, Test][] {
  const wishes = ledger.wishes.now;
  const bundles = wishes.bundles().filter(({ metadata }) => wishes.wants(metadata.name, cluster));
  return bundles.flatMap(({ metadata, spec }): [string, Test][] => {
    const { number, objects } = revisionOf(spec?.resources);
    const isCurrent = (key: string) => (stored: string) =>
      (key.endsWith('-fixed') || versionIn(stored) === number) &&
      (!key.startsWith('secrets/') || stored.includes(`${SECRET_PREFIX}${number}.`));
    const record = `secrets/sh.helm.release.v1.${metadata.name}.v`;
    const versions = [...ledger.objectsOn(cluster).keys()].filter((key) => key.startsWith(record));
    const latest = Math.max(1, ...versions.map((key) => Number(key.slice(record.length))));
    // In protobuf, two bytes lie between a label's key and its value.
    const isDeployed = (stored: string) => /status..deployed/s.test(stored);
    return [...objects.map((key): [string, Test] => [key, isCurrent(key)]), [record + latest, isDeployed]];
  });
}

function wantedQueues(ledger: Ledger, cluster: string): [string, Test][] {
  const queues = [...ledger.wishes.now.queues(cluster)];
  const total = queues.reduce((sum, [, weight]) => sum + weight, 0);
  const specOf = (stored: string) => (JSON.parse(stored) as QueueObject).spec;
  const gpusOf = (stored: string) =>
    specOf(stored)?.resourceGroups?.[0]?.flavors[0]?.resources.find(({ name }) => name.endsWith('/gpu'))?.nominalQuota;
  return queues.flatMap(([name, weight]): [string, Test][] => [
    ['resourceflavors/gpu', () => true],
    [`clusterqueues/${name}`, (stored) => Number(gpusOf(stored)) === (GPUS * weight) / total],
    [`localqueues/${name}`, (stored) => specOf(stored)?.clusterQueue === name],
  ]);
}
