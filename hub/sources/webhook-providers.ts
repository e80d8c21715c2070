import { createHmac, timingSafeEqual } from 'node:crypto';
import { sha256 } from '../../api/digest.js';
import { isRecord } from '../../api/records.js';

export interface Delivery {
  readonly header: (name: string) => string | undefined;
  readonly body: Buffer;
}

/** Reads a key of the webhook Secret. An empty value counts as none. */
export type SecretValue = (key: string) => string | undefined;

export interface Provider {
  readonly name: string;
  /** Any of these marks a delivery as this provider's. */
  readonly headers: readonly string[];
  verify(delivery: Delivery, secret: SecretValue): boolean;
  /** Paths into the payload, which pass through lists. */
  readonly urls: readonly string[];
  readonly refs: string;
  readonly commits: string;
}

function same(given: string | undefined, expected: string | undefined): boolean {
  return !!given && !!expected && timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

function signed({ header, body }: Delivery, name: string, key: string | undefined): boolean {
  return !!key && same(header(name)?.replace(/^sha256=/, ''), createHmac('sha256', key).update(body).digest('hex'));
}

const GITHUB_PAYLOAD = {
  urls: ['repository.html_url', 'repository.clone_url', 'repository.ssh_url'],
  refs: 'ref',
  commits: 'after',
};

/** In order of trial: Gitea also sends the headers of Gogs and GitHub, and Bitbucket Cloud that of Bitbucket Server. */
export const PROVIDERS: readonly Provider[] = [
  {
    name: 'Gitea',
    headers: ['x-gitea-event'],
    verify: (delivery, secret) => signed(delivery, 'x-gitea-signature', secret('gitea') ?? secret('gogs')),
    ...GITHUB_PAYLOAD,
  },
  {
    name: 'Gogs',
    headers: ['x-gogs-event'],
    verify: (delivery, secret) => signed(delivery, 'x-gogs-signature', secret('gogs')),
    ...GITHUB_PAYLOAD,
  },
  {
    name: 'GitHub',
    headers: ['x-github-event'],
    verify: (delivery, secret) => signed(delivery, 'x-hub-signature-256', secret('github')),
    ...GITHUB_PAYLOAD,
  },
  {
    name: 'GitLab',
    headers: ['x-gitlab-event'],
    verify: ({ header }, secret) => same(header('x-gitlab-token'), secret('gitlab')),
    urls: ['project.web_url', 'project.git_http_url', 'project.git_ssh_url'],
    refs: 'ref',
    commits: 'after',
  },
  {
    name: 'Bitbucket Cloud',
    headers: ['x-hook-uuid'],
    verify: (delivery, secret) =>
      signed(delivery, 'x-hub-signature', secret('bitbucket')) ||
      same(delivery.header('x-hook-uuid'), secret('bitbucket')),
    urls: ['repository.links.html.href'],
    refs: 'push.changes.new.name',
    commits: 'push.changes.new.target.hash',
  },
  {
    name: 'Bitbucket Server',
    headers: ['x-event-key'],
    verify: (delivery, secret) => signed(delivery, 'x-hub-signature', secret('bitbucket-server')),
    urls: ['repository.links.clone.href'],
    refs: 'changes.ref.id',
    commits: 'changes.toHash',
  },
  {
    name: 'Azure DevOps',
    headers: ['x-vss-activityid', 'x-vss-subscriptionid'],
    verify({ header }, secret) {
      const [username = '', password] = [secret('azure-username'), secret('azure-password')];
      return (
        !!password &&
        same(header('authorization'), `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`)
      );
    },
    urls: ['resource.repository.remoteUrl', 'resource.repository.sshUrl'],
    refs: 'resource.refUpdates.name',
    commits: 'resource.refUpdates.newObjectId',
  },
];

/** The texts at a dotted path. */
export function textsAt(payload: unknown, path: string): string[] {
  const step = (values: unknown[], key: string) => values.flatMap((value) => (isRecord(value) ? value[key] : []));
  return path
    .split('.')
    .reduce(step, [payload])
    .filter((value) => typeof value === 'string');
}
