import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { InputError } from '../../api/errors.js';
import { parseGitUrl, shownUrl } from '../../api/git-url.js';
import { parseYaml, toYaml } from '../../api/yaml.js';
import { parseCredentialsByPath } from '../../bundles/charts/access.js';
import { unpack } from '../../bundles/charts/archive.js';
import { parseGitChart } from '../../bundles/charts/git-chart.js';
import { RegistryChart } from '../../bundles/charts/registry.js';
import { releasesIn } from '../../bundles/charts/repository-index.js';
import { pickVersion } from '../../bundles/charts/versions.js';
import { readFleetYaml } from '../../bundles/scan/fleet-yaml.js';
import { parseFleetignore } from '../../bundles/scan/fleetignore.js';
import { compileGlob } from '../../bundles/scan/glob.js';
import { PROVIDERS, textsAt } from '../../hub/sources/webhook-providers.js';
import { chartFiles, tarball } from '../support/chart-server.js';

const runs = { seed: 7, numRuns: 1000 };
const textOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((all) => all.join(''));
const forAll = <T>(input: fc.Arbitrary<T>, check: (value: T) => unknown) =>
  fc.assert(
    fc.property(input, (value) => void check(value)),
    runs,
  );

/** Undefined for input that is refused. Any other failure is a crash. */
function tried<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
  }
}

test('a glob agrees with the regular expression that it stands for', () =>
  forAll(
    fc.tuple(textOf('a', 'b', '*', '?', '[a-b]', '[^a]', '\\('), textOf('a', 'b', 'c', '(')),
    ([pattern, name]) => {
      const regex = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`);
      expect(compileGlob(pattern)(name)).toBe(regex.test(name));
    },
  ));

test('.fleetignore is read or refused', () =>
  forAll(textOf('a', '*', '[', ']', '^', '-', '\\', '/', ' ', '\n', '#', '!', 'é'), (text) =>
    tried(() => parseFleetignore(text, 'f', () => {}).map((rule) => rule('a', true))),
  ));

test('fleet.yaml and secrets-path.yaml are read or refused', () => {
  const keys = [
    'helm',
    'targets',
    'labels',
    'dependsOn',
    'clusterSelector',
    'values',
    'password',
    '__proto__',
    'constructor',
  ];
  forAll(textOf(...keys.map((key) => `${key}: `), '\n', '\n  ', '- ', '{', '}', '[', ']', '~', '1', 'x'), (text) => {
    tried(() => readFleetYaml(text, 'f', () => {}));
    tried(() => parseCredentialsByPath(text, 'f'));
  });
});

test('a git URL that is accepted is no option, holds no password, and reads the same again', () => {
  const start = fc.constantFrom(
    '',
    'https://',
    'ssh://',
    'git://',
    'git@host:',
    'ext::',
    'https://me:hunter2@',
    'ssh://me:hunter2@',
  );
  const rest = textOf(
    'host',
    'a',
    '-',
    '-o',
    '/',
    ':',
    '@',
    '.',
    '..',
    '%2d',
    '%',
    '[',
    ']',
    '22',
    ' ',
    '\\',
    '?',
    '#',
    'é',
  );
  forAll(fc.tuple(start, rest), (parts) => {
    const parsed = tried(() => parseGitUrl(parts.join('')));
    if (!parsed) return;
    expect(parsed.url).not.toMatch(/^-|^\w+::|hunter2/);
    expect(parsed.host).not.toMatch(/^-/);
    expect(parseGitUrl(parsed.url)).toEqual({ ...parsed, login: undefined });
  });
});

test('the message for a URL never shows its password', () =>
  forAll(textOf('a', '/', ':', '@', '?', '#', '%', ' '), (symbols) => {
    const url = `https://me:hunter2${symbols}hunter2@host/repo`;
    expect(shownUrl(url)).not.toContain('hunter2');
  }));

test('chart addresses are read or refused', () =>
  forAll(
    textOf(
      'git::',
      'oci://',
      'https://',
      'github.com/',
      'git@',
      'host',
      'a',
      '/',
      '//',
      ':',
      '99999',
      '@',
      '?ref=',
      '&sshkey=',
      '%',
      '..',
      '.',
      '1',
    ),
    (text) => {
      tried(() => parseGitChart(text));
      tried(() => new RegistryChart(`oci://${text}`, {}));
    },
  ));

test('a range picks a published version or none, or is refused', () => {
  const versions = ['0.9.0', '1.0.0', 'v1.2.0', '1.2.1-rc.1', '2.0.0+build', 'latest'];
  forAll(
    textOf('1', '2', '0', '.', 'x', '*', '^', '~', '>', '<', '=', '!=', ' ', ',', '||', ' - ', '-rc', 'v'),
    (range) => expect([...versions, undefined]).toContain(tried(() => pickVersion(versions, range))),
  );
});

test("cutting one chart's section out of an index gives what parsing all of it does", () => {
  const name = fc.constantFrom('web', 'web-ui', 'db', 'entries', 'a.b', '1', 'on');
  const release = fc.record({
    version: fc.constantFrom('1.0.0', '2.0.0'),
    description: textOf('web:', 'db:', '\n', '  ', '- ', '*a', '#', 'entries:'),
  });
  const index = fc.dictionary(name, fc.array(release, { maxLength: 2 }));
  forAll(fc.tuple(index, name, fc.constantFrom('\n', '\r\n')), ([entries, chart, lineEnd]) => {
    const text = toYaml({ apiVersion: 'v1', entries, generated: 'today' }).replaceAll('\n', lineEnd);
    const whole = (parseYaml(text, 'index') as any).entries[chart] ?? [];
    expect(releasesIn(text, chart, 'index')).toEqual(whole.map(({ version }) => ({ version })));
  });
});

test('a damaged archive is unpacked or refused', async () => {
  const tar = gunzipSync(tarball(chartFiles('web', '1.0.0')));
  const damage = fc.tuple(fc.nat(tar.length - 1), fc.nat(255), fc.option(fc.nat(tar.length)));
  const property = fc.asyncProperty(damage, async ([at, byte, length]) => {
    const damaged = Buffer.from(tar.with(at, byte)).subarray(0, length ?? undefined);
    await unpack(damaged, 'chart').catch((error) => expect(error).toBeInstanceOf(InputError));
  });
  await fc.assert(property, { ...runs, numRuns: 300 });
});

test('any JSON in a webhook gives only texts', () => {
  const paths = PROVIDERS.flatMap(({ urls, refs, commits }) => [...urls, refs, commits]);
  forAll(fc.tuple(fc.constantFrom(...paths), fc.nat(4), fc.jsonValue({ maxDepth: 2 })), ([path, depth, leaf]) => {
    const payload = path
      .split('.')
      .slice(0, depth)
      .reduceRight((inner, key) => ({ [key]: inner }), leaf);
    expect(textsAt(payload, path).filter((text) => typeof text !== 'string')).toEqual([]);
  });
});
