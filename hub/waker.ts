import type { KubeObject } from '../api/object.js';

/** Asks an object's workflow to look again. It is cheap, never throws, and does nothing for another shard's object. */
export type Wake = (object: KubeObject, reason: string) => void;
