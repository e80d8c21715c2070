import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { InputError } from '../../api/errors.js';
import { parseDocument, parseDocuments, parseYaml, toYaml, toYamlStream } from '../../api/yaml.js';
import { ensureTools } from '../../sandbox/tools.js';

const read = (text: string) => parseYaml(text, 'app.yaml');
const HEAD = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n';

const kubectlReads = (input: string) =>
  JSON.parse(
    execFileSync('kubectl', ['label', '--local', '-f', '-', '-o', 'json', 'a=b'], {
      input,
      encoding: 'utf8',
      env: process.env,
    }),
  ).spec;

const SCALARS =
  `y Y yes yEs NO n on Off TRUE tRue ~ null NULL nULL 0755 0o17 0O17 089 0x1F 0X1f -0x1F 0b101 -0b11 1_000 _1 1__0 0_7 +12 -0 00 0x
1:30 190:20:30 2024-01-01 2001-12-14T21:59:43Z . e5 1e5 1E+3 1e .5 -.5 +.5 .5e1 .5_0 ._5 1. 1.10 1_0.5 1.2.3 1e999 inf NaN = 500m 1Gi 1,000 0x1.8p1
9007199254740992 99999999999999999999999`.split(/\s+/);

const awkwardText = fc.oneof(
  fc.constantFrom(...SCALARS, '<<', '', '---', '... a', '.inf', '__proto__'),
  fc.string({ unit: fc.constantFrom(...'a1 \n\n\t\r:#-?\'"\\|>{[,&*!%@`é\0\x7f\x85\xa0\u2028\ufeff😀'), maxLength: 8 }),
  fc
    .array(fc.constantFrom('a', ' b', '', '---', '# c', 'd: e', '\tf'), { maxLength: 5 })
    .map((lines) => lines.join('\n')),
);
const data = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    awkwardText,
    awkwardText,
    fc.constantFrom(null, true, 0, -7, 1.5, 1e-7, 1e21),
    fc.array(tie('value'), { maxLength: 3 }),
    tie('map'),
  ),
  map: fc.dictionary(
    awkwardText.filter((key) => key !== '<<'),
    tie('value'),
    { maxKeys: 3, noNullPrototype: true },
  ),
})).value;

describe('against kubectl', () => {
  beforeAll(() => ensureTools(['kubectl']));

  test('scalars, keys, tags, merges and repeated keys mean the same', () => {
    const text = `${HEAD}spec:
  scalars:\n${SCALARS.map((scalar) => `  - ${scalar}\n`).join('')}
  keys: {y: 1, off: 2, 0x10: 3, 1.5: 4, "no": 5, __proto__: 6}
  tags: [!!str 1, !!int "2", !!float 3, !!bool "yes", !!binary aGk=, !custom 4, !!null ""]
  base: &base {a: 1, b: 2}
  other: &other {b: 3, c: 4}
  below: {<<: *base, a: 9}
  above: {a: 9, <<: *base}
  several: {<<: [*base, *other]}
  quoted: {"<<": *base}
  twice: {a: {x: 1}, a: {z: 2}}
  block: |
    ------
    ---
    kept
  folded: >-
    a
    b
  unindented: [
  a, "b
  c",
  ]
`;
    expect(JSON.parse(JSON.stringify((read(text) as any).spec))).toEqual(kubectlReads(text));
  });

  test('what we write reads back the same', () => {
    const spec = fc.sample(data, { seed: 3, numRuns: 1500 });
    expect(kubectlReads(HEAD + toYaml({ spec }))).toEqual(spec);
  });
});

test('writing and reading gives back any value', () => {
  fc.assert(
    fc.property(data, (value) => void expect(read(toYaml({ value }))).toEqual({ value })),
    { seed: 5, numRuns: 1000 },
  );
});

test('long lines are not folded, text stays a block, and keys are sorted on request', () => {
  const long = 'word '.repeat(40).trim();
  expect(toYaml({ b: long, a: 'x\nz\n' }, { sortKeys: true })).toBe(`a: |\n  x\n  z\nb: ${long}\n`);
  expect(toYamlStream([{ a: 1 }, { b: undefined, c: 2 }])).toBe('a: 1\n---\nc: 2\n');
});

test('a byte-order mark, CRLF, comments and empty documents change nothing', () => {
  const clean = 'a: |\n  x\n  é\n---\nb: 1\n';
  const saved = `\ufeff# note\n---\n---\n${clean.replace('---', '--- # next')}...\n---\nnull\n---`.replaceAll(
    '\n',
    '\r\n',
  );
  expect(parseDocuments(saved, 'f').map(({ value, line }) => [value, line])).toEqual([
    [{ a: 'x\né\n' }, 4],
    [{ b: 1 }, 8],
  ]);
  expect(read('# nothing\n')).toBeNull();
});

test('a byte-order mark inside a block is content', () => {
  expect(read('a: |\n  \ufeffx\n')).toEqual({ a: '\ufeffx\n' });
});

test('keys and items know their lines, and repeated keys are listed', () => {
  const document = parseDocument('# top\na:\n  list:\n    - x\n    - k: 1\n      k: 2\nb: 1\n', 'f')!;
  const paths = [['b'], ['a', 'list', 0], ['a', 'list', 1, 'k'], ['a', 'list', 'absent', 'deeper']];
  expect(paths.map(document.lineOf)).toEqual([7, 4, 6, 3]);
  expect(document.duplicateKeys).toEqual([{ key: 'k', line: 6 }]);
});

test('aliases are copies, and __proto__ is an ordinary key', () => {
  const value = read('a: &a {__proto__: {admin: true}}\nb: *a\nc: {<<: *a}') as any;
  expect(value.b).not.toBe(value.a);
  for (const map of Object.values<any>(value))
    expect([Object.keys(map), map.admin]).toEqual([['__proto__'], undefined]);
});

test('an integer past 2^53 never changes silently', () => {
  const text = 'id: 1234567890123456789\n';
  expect(() => read(text)).toThrow('app.yaml:1: this integer is past 2^53');
  expect(toYaml(parseYaml(text, 'f', { largeIntegers: 'bigint' }))).toBe(text);
  expect(parseYaml(text, 'f', { largeIntegers: 'round' })).toEqual({ id: 1234567890123456800 });
  expect(read('maximum: 9223372036854775807')).toEqual({ maximum: 2 ** 63 });
});

const laughs = Array.from({ length: 12 }, (_, level) => `l${level + 1}: &l${level + 1} [${`*l${level},`.repeat(9)}]`);

test.each([
  ['a forgotten ---', 'kind: A\nx: hunter2\nkind: B', /^app.yaml:3: .*put --- between/],
  ['a second document', 'a: 1\n---\nb: hunter2', /^app.yaml:3: a second YAML document/],
  ['a no-break space', 'a:\xa0hunter2\nb: 1', /^app.yaml:1: .*no-break space/],
  ['a pasted fence', '```yaml\na: hunter2\n```', /^app.yaml:1: .*Markdown fence/],
  ['a tab', 'a:\n\tb: hunter2', /^app.yaml:2: .*tab/],
  ['an open quote', 'a: 1\nb: "hunter2', /^app.yaml:2: .*closing quote/],
  ['a bad escape', 'a: "\\hunter2"', /^app.yaml:1: .*escape/],
  ['a colon in text', 'a: hunter2: x', /^app.yaml:1: .*quote text/],
  ['a bad block header', 'a: |hunter2\n  x', /^app.yaml:1: invalid YAML/],
  ['an unknown alias', 'a: *hunter2', /^app.yaml:1: this alias/],
  ['an alias inside its anchor', 'a: &hunter2 [*hunter2]', /^app.yaml:1: this alias/],
  ['an unrendered template', 'a: {{ hunter2 }}', /^app.yaml:1: a key is a map/],
  ['a merge of text', '<<: hunter2', /^app.yaml:1: the merge key/],
  ['infinity', 'a: .inf', /^app.yaml:1: .*infinite/],
  ['a NUL, as in UTF-16', 'a\0:\0 \0h\0\n\0', /^app.yaml: .*UTF-8/],
  ['deep brackets', '['.repeat(5e5), /^app.yaml:1: nested deeper than 200/],
  ['deep dashes', '- '.repeat(5e5), /^app.yaml:1: nested deeper than 200/],
  ['exploding aliases', ['l0: &l0 hunter2', ...laughs].join('\n'), /aliases expand to over/],
  ['too many items', `[${'1,'.repeat(2e6)}]`, /^app.yaml: over the limit of 1000000 lines and items/],
  ['too much text', 'a'.repeat(33 * 2 ** 20), /^app.yaml: over the limit of 32 MiB/],
])('%s is refused without quoting the file', (_, text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).not.toThrow(/hunter2/);
});

test('any text gives values or an InputError', () => {
  const pieces = [
    'a',
    ': ',
    ':',
    '\n',
    '  ',
    '- ',
    '? ',
    '[',
    ']',
    '{',
    '}',
    ',',
    '"',
    "'",
    '&x ',
    '*x',
    '<<',
    '|',
    '>',
    '#',
    '---',
    '...',
    '%YAML 1.1',
    '!!int ',
    '!!set ',
    '!',
    '\t',
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }), (parts) => {
      try {
        for (const { value } of parseDocuments(parts.join(''), 'f'))
          expect(JSON.parse(JSON.stringify(value))).toEqual(value);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }),
    { seed: 9, numRuns: 5000 },
  );
});
