import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, createSecureServer, type ServerHttp2Stream } from 'node:http2';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { execa } from 'execa';
import type { Sandbox } from '../support/sandbox.js';

export const SERVER_NAME = 'temporal.test';

/** Writes NAME.crt and NAME.key in the sandbox's folder. The one named `ca` signs the others. */
export async function issue({ folder }: Sandbox, name: string, subject = name) {
  const [crt, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const leaf = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${subject} -addext subjectAltName=DNS:${subject}`;
  await execa('openssl', [...flags.split(' '), '-out', crt, '-keyout', key, ...(name === 'ca' ? [] : leaf)], {
    cwd: folder,
  });
  return { crt, key };
}

function refuse(stream: ServerHttp2Stream, code: number, message: string): void {
  const headers = { 'content-type': 'application/grpc', 'grpc-status': code, 'grpc-message': message };
  stream.respond(headers, { endStream: true });
}

/**
 * A TLS endpoint on loopback in front of the sandbox's Temporal. It demands a client certificate, or else an API key, and
 * with a key it keeps the operator API to itself, as Temporal Cloud does.
 */
export async function startGateway(sandbox: Sandbox, apiKey?: string) {
  const [ca, cert, key] = await Promise.all(
    ['ca.crt', 'server.crt', 'server.key'].map((name) => readFile(join(sandbox.folder, name))),
  );
  const server = createSecureServer({ ca, cert, key, requestCert: !apiKey, rejectUnauthorized: !apiKey });
  const upstream = connect(`http://${sandbox.temporal.address}`).on('error', () => undefined);
  const callers = new Set<string>();
  server.on('session', (session) => sandbox.onStop(async () => session.destroy()));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (apiKey && headers.authorization !== `Bearer ${apiKey}`) return refuse(stream, 16, 'unknown key');
    if (apiKey && headers[':path'].includes('OperatorService')) return refuse(stream, 7, 'not for clients');
    callers.add((stream.session.socket as TLSSocket).getPeerCertificate().subject?.CN);
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (sent) => (trailers = sent));
    call.on('response', (reply) => {
      if (stream.destroyed) return;
      if (reply['grpc-status']) return stream.respond(reply, { endStream: true });
      stream.respond(reply, { waitForTrailers: true });
      call.pipe(stream.once('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(8)).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.onStop(async () => (server.close(), upstream.destroy()));
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${(server.address() as any).port}`,
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(sandbox.folder, 'ca.crt'),
  };
  return { env, callers };
}
