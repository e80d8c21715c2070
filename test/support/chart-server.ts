import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { sha256 } from '../../api/digest.js';
import { toYaml } from '../../api/yaml.js';

export const LOGIN = { username: 'reader', password: 'chart-pa55word' };
export const BASIC = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`;

/** Written header by header, so that it can hold entries that no folder could give. */
export function tarball(entries: Record<string, string | { link: string }>): Buffer {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const body = Buffer.from(typeof entry === 'string' ? entry : '');
    const kind =
      typeof entry === 'string' ? { type: 'File' as const } : { type: 'SymbolicLink' as const, linkpath: entry.link };
    const header = Buffer.alloc(512);
    new Header({ path, size: body.length, mode: 0o644, mtime: new Date(0), ...kind }).encode(header);
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** A chart with one ConfigMap, named for the chart, that holds its version and the value `greeting`. */
export function chartFiles(name: string, version: string, folder = `${name}/`): Record<string, string> {
  const data = '{version: "{{ .Chart.Version }}", greeting: "{{ .Values.greeting }}"}';
  return {
    [`${folder}Chart.yaml`]: toYaml({ apiVersion: 'v2', name, version }),
    [`${folder}templates/map.yaml`]: `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}, data: ${data}}\n`,
  };
}

/** A chart repository and an OCI registry on one loopback port. Paths that hold `private` need the login. */
export async function startChartServer() {
  const routes = new Map<string, Buffer | string | { redirect: string }>();
  const entries: Record<string, object[]> = {};
  const tags: Record<string, string[]> = {};
  const requests: { path: string; authorization?: string }[] = [];

  function answer({ url: target = '', headers: { authorization } }: IncomingMessage, response: ServerResponse) {
    const { pathname: path, searchParams } = new URL(target, url);
    requests.push({ path, authorization });
    if (path === '/token')
      return authorization === BASIC ? response.end('{"token":"granted"}') : response.writeHead(401).end();
    const needed = path.startsWith('/v2/') ? 'Bearer granted' : BASIC;
    if (path.includes('private') && authorization !== needed) {
      return response.writeHead(401, { 'www-authenticate': `Bearer realm="${url}/token",service="test"` }).end();
    }
    const listed = tags[/\/(\w+)\/tags\/list$/.exec(path)?.[1] ?? ''];
    if (listed) {
      const page = Number(searchParams.get('page'));
      if (page + 1 < listed.length) response.setHeader('link', `<${path}?page=${page + 1}>; rel="next"`);
      return response.end(JSON.stringify({ tags: [listed[page]] }));
    }
    const found = routes.get(path.replace(/^(\/v2)?\/private/, '$1'));
    if (!found) return response.writeHead(404).end();
    return typeof found === 'object' && 'redirect' in found
      ? response.writeHead(302, { location: found.redirect }).end()
      : response.end(found);
  }

  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}`;
  return {
    url,
    oci: `oci://${host}`,
    routes,
    requests,
    publish(
      name: string,
      version: string,
      { files = chartFiles(name, version), address = `${name}-${version}.tgz` } = {},
    ) {
      const [archive, tag] = [tarball(files), version.replace('+', '_')];
      const digest = sha256(archive);
      (entries[name] ??= []).push({ name, version, digest, urls: [address] });
      (tags[name] ??= []).push(tag);
      const layers = [{ mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: `sha256:${digest}` }];
      routes.set('/index.yaml', toYaml({ apiVersion: 'v1', entries, generated: '2026-01-01T00:00:00Z' }));
      routes.set(`/${name}-${version}.tgz`, archive).set(`/v2/${name}/blobs/sha256:${digest}`, archive);
      routes.set(`/v2/${name}/manifests/${tag}`, JSON.stringify({ layers }));
      return { digest };
    },
    stop: () => server.close().closeAllConnections(),
  };
}

export type ChartServer = Awaited<ReturnType<typeof startChartServer>>;
