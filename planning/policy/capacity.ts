import { findCondition } from '../../api/conditions.js';
import type { Node, ResourceSlice } from '../../api/hardware.js';
import { parseMillis } from '../../api/quantity.js';
import { getOwn } from '../../api/records.js';
import type { Flavor } from './flavors.js';
import type { Intent } from './intent.js';

export interface FlavorCapacity {
  readonly flavor: Flavor;
  /** Undefined when no node had to be read. */
  readonly nodes?: number;
  /** In thousandths. */
  readonly totals: ReadonlyMap<string, bigint>;
}

/** One entry per flavor, in the policy's order. */
export type Capacity = readonly FlavorCapacity[];

interface Pool {
  readonly driver: string;
  readonly generation: number;
  /** The node of each device, by the device's name. */
  readonly devices: Map<string, string>;
}

const isSchedulable = ({ spec, status }: Node) =>
  !spec?.unschedulable && findCondition(status?.conditions, 'Ready')?.status === 'True';

/** Adds up a cluster's hardware without keeping its nodes. Give it every slice first, and then every node. */
export class Census {
  /** False when every total is fixed. */
  readonly needed: boolean;
  private readonly counts: { flavor: Flavor; nodes: number; totals: Map<string, bigint> }[];
  private readonly pools = new Map<string, Pool>();
  private driversByNode?: Map<string, string[]>;

  constructor(private readonly intent: Pick<Intent, 'flavors' | 'allNodes'>) {
    this.counts = intent.flavors.map((flavor) => ({ flavor, nodes: 0, totals: new Map() }));
    this.needed = intent.flavors.some(({ resources, fixed }) => resources.length > fixed.size);
  }

  /** Only a pool's newest generation counts: while a driver republishes, the old slices describe the same devices. */
  addSlice({ spec: { driver, nodeName, pool: identity, devices = [] } }: ResourceSlice): void {
    const [key, generation] = [`${driver} ${identity.name}`, identity.generation ?? 0];
    let pool = this.pools.get(key);
    if (!pool || pool.generation < generation) this.pools.set(key, (pool = { driver, generation, devices: new Map() }));
    if (pool.generation > generation) return;
    for (const device of devices) {
      const traits = device.basic ?? device;
      const node = nodeName ?? traits.nodeName;
      if (node && (traits.attributes || traits.capacity)) pool.devices.set(device.name, node);
    }
  }

  addNode(node: Node): void {
    if (!this.intent.allNodes && !isSchedulable(node)) return;
    for (const count of this.counts) {
      const { flavor, totals } = count;
      if (!flavor.holds(node.metadata.labels)) continue;
      const offers = this.offersOf(node, flavor);
      if (!flavor.devices.some((device) => offers.has(device))) continue;
      count.nodes++;
      for (const [resource, amount] of offers) totals.set(resource, (totals.get(resource) ?? 0n) + amount);
      return;
    }
  }

  result(): Capacity {
    return this.counts.map(({ flavor, nodes, totals }) => ({
      flavor,
      nodes: this.needed ? nodes : undefined,
      totals: new Map(flavor.resources.map((name) => [name, flavor.fixed.get(name) ?? totals.get(name) ?? 0n])),
    }));
  }

  private offersOf({ metadata, status }: Node, flavor: Flavor): Map<string, bigint> {
    const offers = new Map<string, bigint>();
    for (const resource of flavor.drivers.size > 0 ? ['cpu', 'memory'] : flavor.resources) {
      const amount = parseMillis(getOwn(status?.allocatable ?? {}, resource));
      if (amount !== undefined) offers.set(resource, amount);
    }
    for (const driver of this.driversOn(metadata.name)) {
      const resource = flavor.drivers.get(driver);
      if (resource) offers.set(resource, (offers.get(resource) ?? 0n) + 1000n);
    }
    return offers;
  }

  /** The driver of each device on a node. */
  private driversOn(node: string): readonly string[] {
    if (!this.driversByNode) {
      this.driversByNode = new Map();
      for (const { driver, devices } of this.pools.values()) {
        for (const host of devices.values()) {
          const drivers = this.driversByNode.get(host) ?? [];
          this.driversByNode.set(host, drivers);
          drivers.push(driver);
        }
      }
    }
    return this.driversByNode.get(node) ?? [];
  }
}
