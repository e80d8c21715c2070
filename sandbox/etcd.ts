import { join } from 'node:path';
import { freePort, LOOPBACK, retryPortClash } from './ports.js';
import { TetheredProcess } from './process.js';
import { startServer, type Server } from './server.js';

export interface Etcd extends Server {
  readonly url: string;
}

export function startEtcd(folder: string): Promise<Etcd> {
  return retryPortClash(async () => {
    const url = `http://${LOOPBACK}:${await freePort()}`;
    const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
    const args = [
      `--data-dir=${join(folder, 'etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      // A lone member elects itself only after an election timeout.
      '--heartbeat-interval=20',
      '--election-timeout=100',
      '--unsafe-no-fsync',
      `--quota-backend-bytes=${8 * 2 ** 30}`,
    ];
    // etcd 3.4 refuses to run on Arm without this.
    const env = { ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined };
    const server = await startServer(
      () => new TetheredProcess('etcd', args, { env }),
      (etcd) => etcd.untilOutput(/ready to serve client requests/),
    );
    return { ...server, url };
  });
}
