import { ApplicationFailure, Context } from '@temporalio/activity';
import { setMaxListeners } from 'node:events';
import { messageOf } from '../api/errors.js';
import { HEARTBEAT_MS } from '../temporal-config/timeouts.js';

const MAX_MESSAGE = 1000;

/**
 * Makes an activity of `work`. Temporal's timeouts do not stop an attempt, so `work` gets a signal that aborts on
 * timeout, cancellation or shutdown. Only an error's message reaches Temporal: never its cause or its fields.
 */
export function attempt<A, R>(work: (argument: A, signal: AbortSignal) => Promise<R>): (argument: A) => Promise<R> {
  return async (argument) => {
    const context = Context.current();
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const deadline = setTimeout(
      () => stop.abort(new Error('the attempt timed out')),
      context.info.startToCloseTimeoutMs,
    );
    const heartbeat = context.info.isLocal ? undefined : setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    context.cancellationSignal.addEventListener('abort', () => stop.abort(new Error('the attempt was cancelled')));
    try {
      return await work(argument, stop.signal);
    } catch (error) {
      const failure = ApplicationFailure.create({ message: messageOf(error).slice(0, MAX_MESSAGE) });
      failure.stack = '';
      throw failure;
    } finally {
      clearTimeout(deadline);
      clearInterval(heartbeat);
    }
  };
}
