import type { Bundle } from '../../api/bundle.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../api/object.js';
import type { ChangeListener } from '../../kube/store.js';
import { sameJson } from '../../kube/update.js';
import { isOffline } from '../../planning/delivery-mode.js';
import { bundleOf, type Hub } from '../hub.js';
import type { Wake } from '../waker.js';
import { sourceKey } from './copies.js';
import type { Surveyor } from './surveyor.js';

/** Asks for a Bundle's outlook to be worked out again. Only a changed outlook wakes its workflow. */
export type Consider = (bundle: ObjectRef | undefined, reason: string) => void;

/** Lists everything that a Bundle's outlook depends on, beside its own spec. Changes count from every shard. */
export function watchInputs(hub: Hub, surveyor: Surveyor, consider: Consider, wake: Wake): void {
  const ownedIn = hub.bundles.index((bundle) => (hub.owns(bundle) ? bundle.metadata.namespace : undefined));
  const named = hub.bundles.index((bundle) => bundle.metadata.name);
  const considerAll = (bundles: readonly Bundle[], reason: string) => {
    for (const bundle of bundles) consider(bundle.metadata, reason);
  };
  /** The Bundles that could reach a workspace. */
  const reaching = (workspace = '') =>
    [...new Set([workspace, ...hub.mappings.list().map(({ metadata }) => metadata.namespace ?? '')])].flatMap(ownedIn);
  const considerDeployed = (namespace: string, reason: string) => {
    for (const deployment of hub.deploymentsIn(namespace)) consider(bundleOf(deployment), reason);
  };

  hub.bundles.onChange((next, previous) => {
    if (next && hub.owns(next)) consider(next.metadata, 'its status changed');
    else if (previous) surveyor.forget(previous.metadata);
  });

  surveyor.siblings.onRelease = (bundle) => consider(bundle, 'the rest of its commit is there');

  hub.deployments.onChange(
    either((deployment, next) => {
      consider(bundleOf(deployment), 'a BundleDeployment changed');
      if (!next) considerAll(named(deployment.metadata.name), 'a BundleDeployment went');
    }),
  );
  surveyor.values.cache.onChange(
    either(({ metadata }) => {
      const deployment = hub.deployments.get(metadata);
      consider(deployment && bundleOf(deployment), 'a values Secret changed');
    }),
  );

  hub.members.onChange((next, previous) => {
    const { facts, namespace = '' } = next ?? previous ?? {};
    const reason = `cluster ${facts?.key} changed`;
    const selects = (bundle: Bundle) => {
      const { revision } = surveyor.dossierOf(bundle).inputs ?? {};
      return [next, previous].some((member) => member && revision?.place(member.facts).kind !== 'skipped');
    };
    considerAll(reaching(facts?.namespace).filter(selects), reason);
    considerDeployed(namespace, reason);
  });

  // Going silent is no event of its own, but the Cluster's roll-up then writes its status.
  const offline = new Set<string>();
  hub.clusters.onChange(
    either(({ metadata }, next) => {
      const key = keyOf(metadata);
      const silent = !!next && isOffline(next, undefined, Date.now(), hub.config.checkinIntervalMs);
      const returned = !silent && offline.delete(key);
      if (silent) offline.add(key);
      if (silent || returned)
        considerDeployed(
          hub.members.get(metadata.namespace ?? '', metadata.name)?.namespace ?? '',
          `cluster ${key} went offline or returned`,
        );
    }),
  );
  for (const cluster of hub.clusters.list())
    if (isOffline(cluster, undefined, Date.now(), hub.config.checkinIntervalMs)) offline.add(keyOf(cluster.metadata));

  hub.mappings.onChange(
    either(({ metadata }) => considerAll(ownedIn(metadata.namespace ?? ''), `mapping ${keyOf(metadata)} changed`)),
  );
  hub.namespaces.onChange(
    either(({ metadata: { name } }, next, previous) => {
      considerDeployed(name, `namespace ${name} changed`);
      if (hub.members.in(name).length > 0 && !sameJson(next?.metadata.labels, previous?.metadata.labels)) {
        considerAll(reaching(name), `namespace ${name} changed`);
      }
    }),
  );
  hub.schedules.onChange(
    either(({ metadata }, next, previous) => {
      if (next?.metadata.generation !== previous?.metadata.generation)
        considerAll(reaching(metadata.namespace), `Schedule ${keyOf(metadata)} changed`);
    }),
  );

  hub.contents.onChange((next, previous) => {
    for (const bundle of next ? [] : hub.bundles.list()) {
      if (bundle.status?.rollout?.content === previous?.metadata.name) wake(bundle, 'its Content was deleted');
    }
  });
  for (const [kind, objects] of [['Secret', hub.secrets] as const, ['ConfigMap', hub.configMaps] as const]) {
    objects.onChange(({ namespace = '', name }) => {
      for (const bundle of ownedIn(namespace)) {
        const { sources, inputs } = surveyor.dossierOf(bundle);
        const awaitedValues = kind === 'Secret' && name === bundle.metadata.name && !inputs;
        if (awaitedValues || sources.has(sourceKey({ kind, name }))) wake(bundle, `${kind} ${name} changed`);
      }
    });
  }
}

/** A listener that is also handed whichever version of the object there is. */
function either<T extends KubeObject>(
  listener: (object: T, next: T | undefined, previous: T | undefined) => void,
): ChangeListener<T> {
  return (next, previous) => {
    const object = next ?? previous;
    if (object) listener(object, next, previous);
  };
}
