import { spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { basename, join } from 'node:path';
import ssh2 from 'ssh2';

export function sshKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
  const pem = privateKey.export({ type: 'sec1', format: 'pem' }).toString();
  const parsed = ssh2.utils.parseKey(pem);
  return { pem, parsed, public: `${parsed.type} ${parsed.getPublicSSH().toString('base64')}` };
}

/** Runs the real `git upload-pack` for one authorised key. It passes on no environment, so git speaks its old protocol. */
export async function startSshServer(root: string) {
  const [host, user] = [sshKey(), sshKey()];
  const server = new ssh2.Server({ hostKeys: [host.pem] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', (context) => {
      const isKnown = context.method === 'publickey' && context.key.data.equals(user.parsed.getPublicSSH());
      const isProved =
        isKnown &&
        (!context.signature || user.parsed.verify(context.blob, context.signature, context.hashAlgo) === true);
      return isProved ? context.accept() : context.reject(['publickey']);
    });
    client.on('session', (accept) =>
      accept().on('exec', (run, _, { command }) => {
        const channel = run();
        const child = spawn('git', ['upload-pack', join(root, basename(/'(.*)'/.exec(command)[1], '.git'))]);
        channel.pipe(child.stdin.on('error', () => {}));
        child.stdout.pipe(channel, { end: false });
        child.on('close', (code) => (channel.exit(code ?? 1), channel.end()));
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    urlOf: (name: string) => `ssh://git@127.0.0.1:${port}/${name}.git`,
    privateKey: user.pem,
    knownHosts: `[127.0.0.1]:${port} ${host.public}\n`,
    stop: () => void server.close(),
  };
}
