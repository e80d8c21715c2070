import { runInNewContext } from 'node:vm';
import { z } from 'zod';
import { InputError, messageOf } from '../../api/errors.js';
import { flag, optionalFields, text } from '../../api/fields.js';
import { compareBytes } from '../../api/order.js';
import { anonymous, type Credentials } from '../credentials.js';
import { readConforming } from '../scan/conform.js';
import { compileGlob } from '../scan/glob.js';
import { tidyPath } from '../scan/source-folder.js';

export interface ChartAccess extends Credentials {
  /** Secrets are sent only to URLs whose start this matches. Without it they are sent nowhere. */
  readonly urlPattern?: string;
  /** By bundle path or pattern. These take the place of the general secrets. */
  readonly byPath?: Readonly<Record<string, Credentials>>;
}

/** What may be sent to a server, given the URLs by which it is known. */
export type CredentialsFor = (...urls: string[]) => Credentials;

const byPathSchema = z.record(
  text,
  optionalFields({
    username: text,
    password: text,
    basicHTTP: flag,
    insecureSkipVerify: flag,
    caBundle: text,
    sshPrivateKey: text,
    sshKnownHosts: text,
  }),
);

/** Reads Fleet's `secrets-path.yaml`, whose certificates and keys are in base64. */
export function parseCredentialsByPath(source: string, file: string): Record<string, Credentials> {
  const decoded = (base64 = '') => Buffer.from(base64, 'base64').toString() || undefined;
  // Its warnings would quote values.
  const { value } = readConforming(byPathSchema, source, file, () => undefined);
  return Object.fromEntries(
    Object.entries(value).map(([path, { caBundle, sshPrivateKey, sshKnownHosts, ...rest }]) => [
      tidyPath(path),
      { ...rest, caBundle: decoded(caBundle), sshPrivateKey: decoded(sshPrivateKey), knownHosts: decoded(sshKnownHosts) },
    ]),
  );
}

/** An exact path wins, then the first pattern in sorted order. */
export function credentialsAt({ urlPattern, byPath = {}, ...general }: ChartAccess, path: string): Credentials {
  const key = Object.hasOwn(byPath, path) ? path : Object.keys(byPath).sort(compareBytes).find((glob) => compileGlob(glob)(path));
  if (key === undefined) return general;
  const own = Object.entries(byPath[key] ?? {}).filter(([, value]) => value !== undefined);
  return { ...anonymous(general), ...Object.fromEntries(own) };
}

/** Anchored at the start, as in Fleet. The pattern is a tenant's, so a match is given a deadline. */
export function matchesUrl(pattern: string | undefined, url: string): boolean {
  if (!pattern) return false;
  const [, ignoreCase, source = ''] = /^(\(\?i\))?(.*)$/s.exec(pattern) ?? [];
  try {
    const regex = new RegExp(`^(?:${new RegExp(source).source})`, ignoreCase ? 'i' : '');
    return runInNewContext('regex.test(url)', { regex, url }, { timeout: 1000 }) === true;
  } catch (error) {
    throw new InputError(`helmRepoURLRegex cannot be used: ${messageOf(error)}`);
  }
}
