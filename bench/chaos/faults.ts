import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault as ProxyFault, FaultProxy, InjectedFault } from '../../sandbox/fault-proxy.js';
import { childrenOf, commandOf } from '../process-usage.js';
import { HELM_APP } from './apps.js';
import type { Fleet } from './fleet.js';
import type { Operator } from './operator.js';
import type { Random } from './random.js';
import type { Replicas } from './replicas.js';

export interface Fault {
  readonly name: string;
  readonly weight: number;
  /** Faults that hold the same thing take turns. */
  readonly holds?: string;
  /** Resolves once it is over, with what it struck. One that met nothing resolves with undefined, and is not counted. */
  readonly inject: (fleet: Fleet, random: Random, operator: Operator) => Promise<string | undefined>;
}

const WRITES = /POST|PUT|PATCH|DELETE/;
/** Standbys read their Lease twice a second, and would use up most faults. */
const NOT_LEASES = /^(?!.*\/leases)/;
const WATCHED = ['bundles', 'bundledeployments', 'clusters', 'schedules', 'secrets'];
const PATIENCE_MS = 8000;

async function until(isDone: () => boolean, ms: number): Promise<boolean> {
  for (const deadline = Date.now() + ms; !isDone() && Date.now() < deadline;) await sleep(25);
  return isDone();
}

const onLink =
  (strike: (link: FaultProxy, random: Random) => Promise<boolean>): Fault['inject'] =>
  async ({ links }, random) => {
    const [name, link] = random.pick([...links]);
    return (await strike(link, random)) ? name : undefined;
  };

async function whileArmed(fault: InjectedFault, wait: Promise<unknown>): Promise<boolean> {
  await wait;
  fault.remove();
  return fault.hits > 0;
}

const replying = (reply: ProxyFault['reply'], method?: RegExp, most = 6) =>
  onLink((link, random) => {
    const times = random.between(1, most);
    const fault = link.inject({ method, path: random.chance(85) ? NOT_LEASES : undefined, reply, times });
    return whileArmed(
      fault,
      until(() => fault.hits >= times, PATIENCE_MS),
    );
  });

const cutting = (mode: 'silent' | 'reset') =>
  onLink(async (link, random) => {
    link.setMode(mode);
    await sleep(random.between(300, 3000));
    link.setMode('forward');
    return true;
  });

async function kill({ active, name }: Replicas): Promise<string | undefined> {
  await active?.kill();
  return active && name;
}

/** It wakes up beside its successor, with whatever it was about to do, and must leave. */
async function freeze(fleet: Fleet, replicas: Replicas, random: Random): Promise<string | undefined> {
  const { active, name } = replicas;
  if (!active) return;
  const leaseMs = fleet.options.leaseSeconds * 1000;
  active.signal('SIGSTOP');
  await sleep(leaseMs);
  await until(() => replicas.active !== active, leaseMs);
  await sleep(random.between(0, 3000));
  active.signal('SIGCONT');
  if (!(await until(() => !active.running, 60_000)))
    fleet.checker.fail('process', `${name} carried on without its Lease`);
  return name;
}

async function killHelm(fleet: Fleet, random: Random, operator: Operator): Promise<string | undefined> {
  const find = () =>
    [...fleet.workers, fleet.agent]
      .flatMap(({ active }) => (active ? childrenOf(active.pid) : []))
      .find((pid) => /^helm\0(upgrade|uninstall)/.test(commandOf(pid)));
  await operator.release(HELM_APP, random);
  await until(() => !!find(), PATIENCE_MS);
  await sleep(random.between(0, 400));
  const pid = find();
  return pid && process.kill(pid, 'SIGKILL') ? `helm[${pid}]` : undefined;
}

async function restartTemporal(fleet: Fleet, wipe: boolean): Promise<string> {
  await fleet.sandbox.temporal?.stop();
  for (const file of await fleet.scanTemporal()) if (wipe) await rm(file);
  await fleet.sandbox.temporal?.start();
  return 'Temporal';
}

export const FAULTS: readonly Fault[] = [
  { name: 'worker killed', weight: 3, holds: 'worker', inject: ({ workers }, random) => kill(random.pick(workers)) },
  {
    name: 'worker frozen',
    weight: 2,
    holds: 'worker',
    inject: (fleet, random) => freeze(fleet, random.pick(fleet.workers), random),
  },
  { name: 'agent killed', weight: 2, holds: 'agent', inject: ({ agent }) => kill(agent) },
  { name: 'agent frozen', weight: 2, holds: 'agent', inject: (fleet, random) => freeze(fleet, fleet.agent, random) },
  { name: 'Temporal restarted', weight: 1, holds: 'temporal', inject: (fleet) => restartTemporal(fleet, false) },
  {
    name: "Temporal's database deleted",
    weight: 1,
    holds: 'temporal',
    inject: (fleet) => restartTemporal(fleet, true),
  },
  {
    name: 'hub restarted',
    weight: 1,
    holds: 'hub',
    inject: (fleet) => (fleet.hubIsBack = fleet.sandbox.hub.restart()).then(() => 'hub'),
  },
  {
    name: 'etcd compacted',
    weight: 5,
    holds: 'etcd',
    async inject({ history, links }, random) {
      await history.compact();
      // An API server's own cache can outlast a compaction, so have some watches expire as well.
      const [name, link] = random.pick([...links]);
      const expiry = link.inject({ path: /watch=true/, reply: 410, times: 8 });
      link.dropConnections();
      await whileArmed(expiry, sleep(1500));
      return name;
    },
  },
  { name: 'helm killed', weight: 6, holds: 'helm', inject: killHelm },
  { name: 'connections reset', weight: 6, inject: cutting('reset') },
  { name: 'connections silent', weight: 6, inject: cutting('silent') },
  {
    name: 'watches delayed',
    weight: 14,
    inject: onLink((link, random) => {
      const path = new RegExp(`${random.chance(50) ? '' : `/${random.pick(WATCHED)}`}\\?watch=true`);
      return whileArmed(link.delay(path), sleep(random.between(1000, 5000)));
    }),
  },
  {
    name: 'replies delayed',
    weight: 8,
    inject: onLink((link, random) => whileArmed(link.delay(NOT_LEASES), sleep(random.between(1000, 5000)))),
  },
  { name: 'request unanswered', weight: 2, inject: replying('hang', undefined, 1) },
  { name: 'request dropped', weight: 10, inject: replying('drop') },
  { name: 'reply lost', weight: 15, inject: replying('lose-reply', WRITES) },
  { name: '409', weight: 12, inject: replying(409, WRITES) },
  { name: '429', weight: 12, inject: replying(429) },
  { name: '500', weight: 14, inject: replying(500) },
];
