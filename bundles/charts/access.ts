import * as z from 'zod';
import { InputError } from '../../api/errors.js';
import { flag, optionalFields, text } from '../../api/fields.js';
import { compareBytes } from '../../api/order.js';
import { compileRe2 } from '../../planning/re2.js';
import { anonymous, type Credentials } from '../credentials.js';
import { readConforming } from '../scan/conform.js';
import { compileGlob } from '../scan/glob.js';
import { tidyPath } from '../scan/source-folder.js';

export interface ChartAccess extends Credentials {
  /** Secrets are sent only to URLs whose start this matches. Without it they are sent nowhere. */
  readonly urlPattern?: string;
  /** They are also sent to exactly these. */
  readonly urls?: readonly string[];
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
export function credentialsAt({ urlPattern, urls, byPath = {}, ...general }: ChartAccess, path: string): Credentials {
  const key = Object.hasOwn(byPath, path) ? path : Object.keys(byPath).sort(compareBytes).find((glob) => compileGlob(glob)(path));
  if (key === undefined) return general;
  const own = Object.entries(byPath[key] ?? {}).filter(([, value]) => value !== undefined);
  return { ...anonymous(general), ...Object.fromEntries(own) };
}

/** Says which URLs may be sent secrets. The pattern is anchored at the start, as in Fleet. */
export function trustIn({ urlPattern, urls = [] }: ChartAccess): (url: string) => boolean {
  const regex = urlPattern ? compileRe2(urlPattern) : undefined;
  if (typeof regex === 'string') throw new InputError(`helmRepoURLRegex: ${regex}`);
  return (url) => urls.includes(url) || (regex?.matcher(url).lookingAt() ?? false);
}
