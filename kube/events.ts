import { randomBytes } from 'node:crypto';
import { EVENT } from '../api/core.js';
import type { Kind, KubeObject } from '../api/object.js';
import type { KubeClient } from './client.js';

export interface Note {
  readonly reason: string;
  readonly message: string;
  readonly warning?: boolean;
}

/** Leaves an Event on an object. Events only inform, so one that cannot be written is dropped. */
export async function recordEvent(client: KubeClient, kind: Kind, about: KubeObject, note: Note): Promise<void> {
  const { name, namespace, uid } = about.metadata;
  const stem = name.slice(0, 200).replace(/[.-]+$/, '');
  const now = new Date().toISOString();
  const event = {
    apiVersion: EVENT.apiVersion,
    kind: EVENT.kind,
    metadata: { name: `${stem}.${randomBytes(8).toString('hex')}`, namespace: namespace ?? 'default' },
    involvedObject: { apiVersion: kind.apiVersion, kind: kind.kind, name, namespace, uid },
    type: note.warning ? 'Warning' : 'Normal',
    reason: note.reason,
    message: note.message.slice(0, 1024),
    source: { component: 'fairlead' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await client.create(EVENT, event, { metadataOnly: true }).catch(() => undefined);
}
