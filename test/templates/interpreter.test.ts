import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { FUNCTIONS } from '../../planning/template/functions/index.js';
import { TemplateError } from '../../planning/template/value.js';
import { ensureTools } from '../../sandbox/tools.js';
import { CASES, DATA, render, wellTypedTemplate, withDelimiters } from './template-cases.js';

const ours = (source: string) => render(withDelimiters(source, '${', '}'));

/** Renders each source as a file of one chart. Output travels as base64, which Helm leaves alone. */
function helmRenders(sources: string[]): string[] {
  const chart = mkdtempSync(join(tmpdir(), 'fairlead-templates-'));
  try {
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: cases\nversion: 1.0.0\n');
    writeFileSync(join(chart, 'data.json'), JSON.stringify(DATA));
    const calls = sources.map((source, index) => {
      writeFileSync(join(chart, `templates/_${index}.tpl`), withDelimiters(source, '{{', '}}'));
      return `- "{{ include "cases/templates/_${index}.tpl" (.Files.Get "data.json" | mustFromJson) | b64enc }}"`;
    });
    writeFileSync(join(chart, 'templates/out.yaml'), `results:\n${calls.join('\n')}\n`);
    const output = execFileSync('helm', ['template', chart], { encoding: 'utf8', env: process.env });
    return [...output.matchAll(/^\s*- "(.*)"$/gm)].map(([, encoded]) => Buffer.from(encoded, 'base64').toString());
  } finally {
    rmSync(chart, { recursive: true });
  }
}

describe('against helm template', () => {
  beforeAll(() => ensureTools(['helm']));

  test.each([
    ['the syntax and every function', CASES],
    ['generated templates', fc.sample(wellTypedTemplate, { seed: 7, numRuns: 400 })],
  ])('%s give the same text', (_, sources) => {
    const expected = helmRenders(sources);
    expect(sources.map((source) => [source, ours(source)])).toEqual(
      sources.map((source, at) => [source, expected[at]]),
    );
  });

  test('no function is left out of the comparison', () => {
    const used = new Set(CASES.join(' ').match(/\w+/g));
    expect([...FUNCTIONS.keys()].filter((name) => !used.has(name))).toEqual([]);
  });
});

test('the manual lists every function', () => {
  const listed = new Set(readFileSync('docs/values.md', 'utf8').match(/(?<=`)\w+(?=`)/g));
  expect([...FUNCTIONS.keys()].filter((name) => !listed.has(name))).toEqual([]);
});

test.each([
  ['« eq .n 3 »« lt 2 .half »', 'truetrue'],
  ['« printf "%d" .n »« repeat (add 1 1) "a" »« index .list .n »', '3aaa'],
  ['« keys .nested »« values .labels »', '[a off zero][prod 7 eu-1a]'],
  ['« slice .name 0 4 »', 'edge'],
  ['« regexMatch "^(a+)+$" (print (repeat 5000 "a") "!") »', 'false'],
  ['« set dict "__proto__" 1 | toJson »« index .labels "toString" »', '{"__proto__":1}<no value>'],
])('%s gives %s', (source, expected) => expect(ours(source)).toBe(expected));

test.each([
  ['${HOME}/bin', /unknown function "HOME".*disablePreProcess/],
  ['${PORT:-80}', /unexpected character.*disablePreProcess/],
  ['« if false »« toYaml . »« end »', /unknown function "toYaml"/],
  ['« constructor »', /unknown function "constructor"/],
  ...['now', 'randAlphaNum', 'uuidv4', 'env', 'date', 'genCA'].map((name) => [
    `« ${name} »`,
    `"${name}" is not allowed`,
  ]),
  ['« .labels.absent »', '.labels.absent is not set'],
  ['« .labels.my-key »', 'with index'],
  ['« .name.x »', 'cannot read .name.x from a string'],
  ['« $x »', 'undefined variable $x'],
  ['« if 1 »« $x := 1 »« end »« $x »', 'undefined variable $x'],
  ['« if 1 »', 'has no ${ end }'],
  ['« end »', 'has no if'],
  ['« break »', 'outside a range'],
  ["« default 'abc' .name »", 'double quotes'],
  ['« upper 1 »', 'upper: expected a string, not an integer'],
  ['« upper »', 'upper: takes 1 argument'],
  ['« eq .name 1 »', 'cannot compare a string with an integer'],
  ['« div 1 0 »', 'division by zero'],
  ['« printf "%d" .name »', '%d cannot show a string'],
  ['« b64dec .name »', 'not base64'],
  ['« regexMatch "(" "" »', 'not a valid RE2'],
  ['« fail "set a zone" »', 'fail: set a zone'],
  ['« "set a zone" | fail »', 'fail: set a zone'],
])('%s is refused', (source, message) => expect(() => ours(source as string)).toThrow(message));

test.each([
  ['nested loops', '« range 99999 »« range 99999 »« end »« end »', 'steps'],
  ['a huge list', '« until 1000000000 »', 'limit'],
  ['a huge repeat', '« repeat 1000000000 "a" »', '1 MiB'],
  ['a huge width', '« printf "%999999999d" 1 »', '1 MiB'],
  ['a huge replacement', '« $s := repeat 9999 "a" »« replace "a" $s $s »', '1 MiB'],
  ['a doubling string', '« $s := "a" »« range 99 »« $s = print $s $s »« end »', 'limit'],
  ['a doubling list', '« $l := list 1 »« range 60 »« $l = list $l $l »« end »« toJson $l »', 'steps'],
  ['too much output', `« range 9999 »${'x'.repeat(200)}« end »`, '1 MiB'],
  ['a map that holds itself', '« $d := dict »« set $d "d" $d »', 'holds itself'],
  ['endless recursion', '« define "a" »« template "a" »« end »« template "a" »', 'deeper than'],
  ['deep brackets', `« ${'('.repeat(9999)}1${')'.repeat(9999)} »`, 'deeper than'],
  ['a long pipeline', `« 1 ${'| int '.repeat(9999)}»`, 'deeper than'],
  ['deep blocks', '« if 1 »'.repeat(9999), 'deeper than'],
  ['a costly search', '« regexMatch "(a?){900}b" (repeat 90000 "a") »', 'steps'],
])('%s meets a limit', (_, source, message) => expect(() => ours(source)).toThrow(message));

test('any input gives text or a template error, and no error holds a value', () => {
  const operands = [
    '.',
    '.name',
    '.list',
    '.labels',
    '.nothing',
    '.half',
    '$',
    '"a"',
    '"%s"',
    '""',
    '0',
    '-1',
    '3',
    'nil',
  ];
  const noise = [
    '«',
    '»',
    '«- ',
    ' -»',
    '(',
    ')',
    '|',
    ':=',
    '=',
    ',',
    '$x',
    '"',
    '`',
    '/*',
    '*/',
    'if',
    'else',
    'end',
    'range',
    'with',
    'define',
    'template',
    'break',
  ];
  const call = fc
    .tuple(fc.constantFrom(...FUNCTIONS.keys()), fc.array(fc.constantFrom(...operands), { maxLength: 3 }))
    .map(([name, args]) => `${name} ${args.join(' ')}`);
  const soup = fc.array(
    fc.oneof(call, fc.constantFrom(...operands), fc.constantFrom(...noise), fc.string({ maxLength: 2 })),
    { maxLength: 8 },
  );
  fc.assert(
    fc.property(
      fc.oneof(
        call,
        soup.map((parts) => parts.join(' ')),
      ),
      (body) => {
        try {
          expect(typeof ours(`« ${body} »`)).toBe('string');
        } catch (error) {
          if (!(error instanceof TemplateError)) throw error;
          expect(error.message).not.toMatch(/edge-01|prod|eu-1a|invalid argument/);
        }
      },
    ),
    { seed: 11, numRuns: 8000 },
  );
});
