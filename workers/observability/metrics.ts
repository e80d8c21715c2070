import { setTimeout as sleep } from 'node:timers/promises';
import type { NativeConnection } from '@temporalio/worker';
import { collectDefaultMetrics, Histogram, Registry } from 'prom-client';
import { request } from 'undici';
import type { Pass, PassRequest } from '../../activities/contract.js';
import { VERSION } from '../../api/package.js';
import { WORKFLOW_VERSION } from '../../temporal-config/names.js';
import type { Settings } from '../settings.js';
import { addDeploymentMetrics, addFleetMetrics } from './fleet-metrics.js';
import { gaugesIn } from './gauge.js';
import { addObjectMetrics } from './object-metrics.js';
import type { Vitals } from './vitals.js';

type Activity = (request: PassRequest) => Promise<Partial<Pass> | undefined>;

const BUCKETS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600];
const PROBE_MS = 2000;

/** Everything that `/metrics` serves. The SDK keeps its own in native code, and offers them at `sdkAddress`. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly resyncs = new Map<string, number>();
  private readonly signalLag = this.histogram(
    'fairlead_signal_lag_seconds',
    'From seeing a change until Temporal accepts its signal.',
  );
  private readonly passTime = this.histogram('fairlead_pass_duration_seconds', 'How long each activity took.', [
    'activity',
    'outcome',
  ]);
  readonly contentType = this.registry.contentType;

  constructor(
    private readonly vitals: Vitals,
    { shard, deploymentMetrics }: Settings,
    private readonly sdkAddress: string,
  ) {
    this.registry.setDefaultLabels({ shard: shard || 'default' });
    collectDefaultMetrics({ register: this.registry });
    const add = gaugesIn(this.registry);
    add('fairlead_build_info', 'Always 1.', ['version', 'workflow_version'], () => [
      [{ version: VERSION, workflow_version: `${WORKFLOW_VERSION}` }, 1],
    ]);
    add('fairlead_worker_active', '1 while this worker serves its shard.', [], () => [[{}, !!vitals.serving]]);
    add('fairlead_stale_caches', 'Watch caches that are not following the hub.', [], () => [
      [{}, vitals.hub?.staleCaches().length],
    ]);
    add('fairlead_temporal_up', '1 if Temporal answered during this scrape.', [], async () => [
      [{}, await this.temporalAnswers()],
    ]);
    addFleetMetrics(add, vitals);
    addObjectMetrics(add, vitals, this.resyncs);
    if (deploymentMetrics) addDeploymentMetrics(add, vitals);
  }

  readonly signalSent = (lagMs: number): void => this.signalLag.observe(lagMs / 1000);

  /** The same activities, timed. */
  timed(activities: object): object {
    const wrap =
      (activity: string, run: Activity): Activity =>
      async (request) => {
        const end = this.passTime.startTimer({ activity });
        const report = await run(request).catch((error: unknown) => {
          end({ outcome: 'failed' });
          throw error;
        });
        end({ outcome: 'done' });
        if (report?.gone) this.resyncs.delete(request.uid);
        else if (request.full) this.resyncs.set(request.uid, Date.now());
        return report;
      };
    return Object.fromEntries(Object.entries(activities).map(([name, run]) => [name, wrap(name, run as Activity)]));
  }

  async text(): Promise<string> {
    const sdk = await request(`http://${this.sdkAddress}/metrics`).then(({ body }) => body.text());
    return (await this.registry.metrics()) + sdk;
  }

  private histogram(name: string, help: string, labelNames: string[] = []): Histogram {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }

  /** Undefined for a worker that has no connection yet, such as a standby whose embedded Temporal is not started. */
  private async temporalAnswers(): Promise<boolean | undefined> {
    const { connection, options } = this.vitals.temporal ?? {};
    if (!connection || !options) return undefined;
    const ask = () =>
      (connection as NativeConnection).workflowService.describeNamespace({ namespace: options.namespace });
    const answered = connection.withDeadline(Date.now() + PROBE_MS, ask).then(
      () => true,
      () => false,
    );
    // A native connection ignores abort signals, and applies a deadline to each of its own retries afresh.
    return Promise.race([answered, sleep(PROBE_MS, false)]);
  }
}
