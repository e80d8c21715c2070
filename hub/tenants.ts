import { BUNDLE, type Bundle, type BundleSpec } from '../api/bundle.js';
import { messageOf } from '../api/errors.js';
import type { Kind, KubeObject } from '../api/object.js';
import { GIT_REPO_RESTRICTION, POLICY, type GitRepoRestriction, type Policy } from '../api/tenant-policy.js';
import { recordEvent } from '../kube/events.js';
import type { Store } from '../kube/store.js';
import { admitBundle, PolicyViolation, tenantLimits, type TenantLimits } from '../planning/tenants.js';
import { isOurAgentBundle } from './agents/bundles.js';
import type { Admit } from './bundle/inputs.js';
import type { Hub } from './hub.js';

const MAX_REMEMBERED = 10_000;
const NO_LIMITS = tenantLimits([], []);
const instances = new WeakMap<Hub, Tenants>();

/** A hub's one view of tenant limits. The first call adds caches, so `hub.sync()` must follow it. */
export function tenantsOf(hub: Hub): Tenants {
  const tenants = instances.get(hub) ?? new Tenants(hub);
  instances.set(hub, tenants);
  return tenants;
}

export class Tenants {
  private readonly limits = new Map<string, TenantLimits>();
  private readonly listeners: ((namespace: string, before: TenantLimits) => void)[] = [];
  /** By UID, the violation that an Event was last left for. */
  private readonly reported = new Map<string | undefined, string>();

  constructor(private readonly hub: Hub) {
    const [policies, restrictions] = [hub.watch(POLICY), hub.watch(GIT_REPO_RESTRICTION)];
    const policiesIn = policies.index(({ metadata }) => metadata.namespace);
    const restrictionsIn = restrictions.index(({ metadata }) => metadata.namespace);
    const review = (next?: Policy | GitRepoRestriction, previous?: Policy | GitRepoRestriction) => {
      const namespace = (next ?? previous)?.metadata.namespace ?? '';
      const before = this.limitsIn(namespace);
      this.limits.set(namespace, tenantLimits(policiesIn(namespace), restrictionsIn(namespace)));
      for (const listener of this.listeners) listener(namespace, before);
    };
    policies.onChange(review);
    restrictions.onChange(review);
  }

  /** The same object until the namespace's limits change. */
  limitsIn(namespace = ''): TenantLimits {
    return this.limits.get(namespace) ?? NO_LIMITS;
  }

  /** Runs a check under the object's limits. A violation is thrown on, and leaves one Warning Event. */
  enforce<R>(kind: Kind, object: KubeObject, check: (limits: TenantLimits) => R): R {
    const { uid, namespace } = object.metadata;
    try {
      const result = check(this.limitsIn(namespace));
      this.reported.delete(uid);
      return result;
    } catch (error) {
      if (error instanceof PolicyViolation && this.reported.get(uid) !== error.message) {
        if (this.reported.size >= MAX_REMEMBERED) this.reported.clear();
        this.reported.set(uid, error.message);
        void recordEvent(this.hub.client, kind, object, {
          reason: 'PolicyViolation',
          message: error.message,
          warning: true,
        });
      }
      throw error;
    }
  }

  /** Tells of each object of this shard for which a change of limits alters what `check` returns or throws. */
  onVerdictChange<T extends KubeObject>(
    store: Store<T>,
    check: (limits: TenantLimits, object: T) => unknown,
    listener: (object: T) => void,
  ): void {
    const objectsIn = store.index(({ metadata }) => metadata.namespace);
    const verdict = (limits: TenantLimits, object: T) => {
      try {
        return JSON.stringify(check(limits, object));
      } catch (error) {
        return messageOf(error);
      }
    };
    this.listeners.push((namespace, before) => {
      for (const object of objectsIn(namespace)) {
        if (this.hub.owns(object) && verdict(before, object) !== verdict(this.limitsIn(namespace), object))
          listener(object);
      }
    });
  }

  /** A saved revision comes without its Bundle's spec, and is exempt if the Bundle is. */
  readonly checkBundle = (limits: TenantLimits, bundle: Bundle, spec: BundleSpec = bundle.spec ?? {}) => {
    const whole = bundle.spec ? bundle : this.hub.bundles.get(bundle.metadata);
    const exempt = limits.policies.length > 0 && whole && isOurAgentBundle(this.hub, whole);
    return exempt ? {} : admitBundle(limits, bundle.metadata.labels, spec);
  };

  /** For a worker. */
  readonly admit: Admit = (bundle, spec) =>
    this.enforce(BUNDLE, bundle, (limits) => this.checkBundle(limits, bundle, spec));

  /** For a command, which must leave no Event. */
  readonly admitQuietly: Admit = (bundle, spec) =>
    this.checkBundle(this.limitsIn(bundle.metadata.namespace), bundle, spec);
}
