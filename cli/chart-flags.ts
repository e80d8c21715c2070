import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Option, type Command } from 'commander';
import { parseCredentialsByPath, type ChartAccess } from '../bundles/charts/access.js';

export interface ChartFlags {
  readonly username?: string;
  readonly passwordFile?: string;
  readonly cacertsFile?: string;
  readonly sshPrivatekeyFile?: string;
  readonly helmRepoUrlRegex?: string;
  readonly helmCredentialsByPathFile?: string;
  readonly helmBasicHttp?: boolean;
  readonly helmInsecureSkipTls?: boolean;
}

/** Fleet's flags for reaching external charts. */
export function withChartFlags(command: Command): Command {
  return command
    .addOption(new Option('--username <name>', 'the login for chart repositories').env('HELM_USERNAME'))
    .option('--password-file <file>', 'a file that holds the password for that login')
    .option('--ssh-privatekey-file <file>', 'the key for charts in git; host keys come from ~/.ssh/known_hosts')
    .option('--helm-credentials-by-path-file <file>', 'credentials for each bundle path')
    .option('--helm-repo-url-regex <regex>', 'the URLs that may be sent credentials; without it, none is')
    .option('--cacerts-file <file>', 'more certificate authorities to trust')
    .option('--helm-basic-http', 'talk to OCI registries without TLS')
    .option('--helm-insecure-skip-tls', "do not check chart servers' certificates");
}

export function chartAccess(flags: ChartFlags): ChartAccess {
  const read = (file?: string) => (file ? readFileSync(file, 'utf8') : undefined);
  const { helmCredentialsByPathFile: byPathFile } = flags;
  const knownHosts = join(homedir(), '.ssh', 'known_hosts');
  return {
    username: flags.username,
    password: read(flags.passwordFile),
    sshPrivateKey: read(flags.sshPrivatekeyFile),
    knownHosts: (flags.sshPrivatekeyFile ?? byPathFile) && existsSync(knownHosts) ? read(knownHosts) : undefined,
    caBundle: read(flags.cacertsFile),
    basicHTTP: flags.helmBasicHttp,
    insecureSkipVerify: flags.helmInsecureSkipTls,
    urlPattern: flags.helmRepoUrlRegex,
    byPath: byPathFile ? parseCredentialsByPath(read(byPathFile) ?? '', byPathFile) : undefined,
  };
}
