import { createHash } from 'node:crypto';

const hexDigest = (algorithm: string) => (data: string | Uint8Array) =>
  createHash(algorithm).update(data).digest('hex');

export const sha256 = hexDigest('sha256');

// For names, labels and checksums. These two guard against no attacker.
export const sha1 = hexDigest('sha1');
export const md5 = hexDigest('md5');
