import { setTimeout as sleep } from 'node:timers/promises';
import { Client, isGrpcServiceError } from '@temporalio/client';
import { NativeConnection, Runtime, Worker, type LogLevel, type TelemetryOptions } from '@temporalio/worker';
import { InputError, messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';
import { packagePath } from '../api/package.js';
import type { TemporalTarget } from '../temporal-config/connection.js';
import { SEARCH_ATTRIBUTES, taskQueue } from '../temporal-config/names.js';
import { HEARTBEAT_MS } from '../temporal-config/timeouts.js';
import { missingAttributes } from './search-attributes.js';

const KEYWORD = 2;
const GRPC = { notFound: 5, alreadyExists: 6, permissionDenied: 7, unimplemented: 12, unauthenticated: 16 };
const RETENTION_SECONDS = 3 * 24 * 3600;

const failedWith = (error: unknown, ...codes: number[]) => isGrpcServiceError(error) && codes.includes(error.code);

/** A refusal of the connection itself has no code: only gRPC's description of one. */
const isRefusal = (error: unknown) =>
  failedWith(error, GRPC.permissionDenied, GRPC.unauthenticated) ||
  /does not have (valid authentication|permission)/.test(messageOf(error));

/** Sends the SDK's warnings to our log, and leaves process signals to us. */
export function installRuntime(log: Log, metrics?: TelemetryOptions['metrics']): void {
  const write = (level: LogLevel, message: string, fields: Record<string, unknown> = {}) => {
    const { workflowId, activityType, error } = fields;
    const kept = { from: 'temporal', workflow: workflowId, activity: activityType, error: error && messageOf(error) };
    log[level === 'ERROR' ? 'error' : level === 'WARN' ? 'warn' : 'debug'](kept, message);
  };
  const at = (level: LogLevel) => (message: string, fields?: Record<string, unknown>) => write(level, message, fields);
  Runtime.install({
    logger: {
      log: write,
      trace: at('TRACE'),
      debug: at('DEBUG'),
      info: at('INFO'),
      warn: at('WARN'),
      error: at('ERROR'),
    },
    shutdownSignals: [],
    telemetryOptions: { metrics, logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  });
}

/** The client shares the worker's connection, which lets a new run start without a poll. */
export async function connectTemporal({ address, tls, apiKey, namespace }: TemporalTarget): Promise<Client> {
  const connection = await NativeConnection.connect({ address, tls: tls ?? false, apiKey });
  return new Client({ connection, namespace });
}

/** Repeats `work` through an outage. A refusal is final. */
export async function untilTemporalAnswers<T>(
  { address, namespace }: TemporalTarget,
  log: Log,
  signal: AbortSignal,
  work: () => Promise<T>,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof InputError) throw error;
      if (isRefusal(error)) {
        throw new InputError(
          `Temporal at ${address} refuses the use of namespace ${namespace}: ${messageOf(error)}; check TEMPORAL_NAMESPACE and the credentials`,
        );
      }
      log.warn({ address, error: messageOf(error) }, 'waiting for Temporal');
      await sleep(Math.min(250 * 2 ** attempt, 5000), undefined, { signal });
    }
  }
}

/**
 * Makes sure that the namespace and our search attributes exist, and returns the namespace's ID. A different ID from
 * last time means a new database. With `knownId` unchanged, this is one read.
 */
export async function prepareNamespace(client: Client, knownId?: string): Promise<string> {
  const { namespace } = client.options;
  const { workflowService, operatorService } = client.connection as NativeConnection;
  const described = await workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
    if (!failedWith(error, GRPC.notFound)) throw error;
    const workflowExecutionRetentionPeriod = { seconds: RETENTION_SECONDS as never };
    await workflowService
      .registerNamespace({ namespace, workflowExecutionRetentionPeriod })
      .catch((refusal: unknown) => {
        if (!failedWith(refusal, GRPC.alreadyExists)) throw refusal;
      });
    return workflowService.describeNamespace({ namespace });
  });
  const id = described.namespaceInfo?.id ?? '';
  if (id === knownId) return id;

  const names = Object.values(SEARCH_ATTRIBUTES);
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = names.filter((name) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    if (failedWith(error, GRPC.alreadyExists)) return id;
    if (!failedWith(error, GRPC.permissionDenied, GRPC.unimplemented)) throw error;
    const missing = await missingAttributes(client);
    if (missing.length > 0)
      throw new InputError(
        `add the Keyword search attributes ${missing.join(', ')} to Temporal namespace ${namespace}`,
      );
  }
  return id;
}

export function createWorker(
  client: Client,
  shard: string,
  activities: object,
  cachedWorkflows: number,
): Promise<Worker> {
  return Worker.create({
    connection: client.connection as NativeConnection,
    namespace: client.options.namespace,
    taskQueue: taskQueue(shard),
    workflowBundle: { codePath: packagePath('dist', 'workflows.js') },
    activities,
    maxCachedWorkflows: cachedWorkflows,
    // A local activity holds its workflow's task slot, so long fan-outs must leave slots for other Bundles.
    maxConcurrentWorkflowTaskExecutions: 200,
    maxConcurrentLocalActivityExecutions: 200,
    // Deliveries mostly wait, and one that waits on a slow cluster must not keep another from starting.
    maxConcurrentActivityTaskExecutions: 2000,
    stickyQueueScheduleToStartTimeout: '3s',
    maxHeartbeatThrottleInterval: HEARTBEAT_MS * 1.5,
    shutdownGraceTime: 500,
  });
}
