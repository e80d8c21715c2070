import fc from 'fast-check';
import { Budget } from '../../planning/template/budget.js';
import { compileText } from '../../planning/template/scalars.js';
import { fromJson } from '../../planning/template/value.js';

export const DATA = {
  name: 'edge-01',
  empty: '',
  n: 3,
  half: 2.5,
  big: 12345678,
  yes: true,
  nothing: null,
  labels: { env: 'prod', 'topology.io/zone': 'eu-1a', n: '7' },
  list: ['b', 'a', 'c', 'a'],
  mixed: [1, 'two', true, null, { k: [] }],
  nested: { a: { b: { c: 'deep' } }, off: false, zero: 0 },
};

export const render = (source: string) => compileText(source)(fromJson(DATA), new Budget());

const lines = (text: string) => text.trim().split('\n');

/** Whole templates, with « » for the delimiters so that they can be given to Helm too. */
const SYNTAX = lines(String.raw`
a «- " b " -» c«/* gone */»d «- /* also */ -» e
« "}" »« "\u00e9\x41\101\t\"" »« 'a' »« 0x1F »« 017 »« 1_000 »« 1.0 »« 1e3 »« -3 »« .5 »« true »
« .nested.a.b.c »« $.name »« (.nested.a).b.c »« (index .nested "a").b »
« if .empty »1« else if .nested.zero »2« else if .list »3« else »4« end »
« with .nested.a »« .b.c »« $.n »« end »« with .empty »1« else with .name »« . »« end »
« with $x := .name »« $x »« . »« end »« if $y := .empty »1« else »[« $y »]« end »
« range .list »« . »,« end »« range $v := .list »« $v »« end »« range $i, $v := .list »« $i »=« $v »« end »
« range $k, $v := .labels »« $k »=« $v »;« end »« range .nothing »1« else »none« end »« range 3 »« . »« end »
« range .list »« if eq . "a" »« continue »« end »« if eq . "c" »« break »« end »« . »« end »
« $x := 1 »« range .list »« $x = add $x 1 »« end »« $x »« if true »« $x := "inner" »« $x »« end »« $x »
« define "greet" »hi « . »« $ »« end »« template "greet" .name »« block "other" .n »<« . »>« end »
« $d := dict »« $_ := set $d "a" 1 »« $_ := set $d "b" 2 »« $_ := unset $d "a" »« $d »
« index .labels "absent" »|« .nothing »|« .mixed »|« .nested »|« .big »|« .half »|« 0.00001 »|« 100000.0 »
`);

const EXPRESSIONS = lines(String.raw`
and 1 0 (fail "unreached") ¦ or "" .name (fail "unreached") ¦ not .list ¦ .name | and true
eq .name "x" "edge-01" ¦ ne 1 2 ¦ lt "a" "b" ¦ le 2 2 ¦ gt .half 2.0 ¦ ge 1 2 ¦ eq .nothing "a" ¦ eq .yes true
deepEqual (list 1 "a") (list 1 "a") ¦ deepEqual 1 1.0 ¦ default "d" .empty ¦ default "d" .name ¦ index .labels "x" | default "d"
empty .nested.zero ¦ coalesce .empty 0 "x" ¦ all 1 "" ¦ any 0 "x" ¦ ternary "a" "b" .yes
kindOf .n ¦ kindOf 1 ¦ kindOf .nothing ¦ kindIs "map" .labels ¦ kindIs "slice" .list ¦ kindIs "string" .yes
print 1 2 "a" 3 .nothing ¦ println "a" 1 ¦ printf "%s-%03d|%-5s|%5s|%q|%v|%t|%%" .name 7 "a" "b" "c\n" .list true
printf "%.2f %8.3f %e %g %.0f %.1f" .half 3.14159 1234.5 1e-7 2.5 0.25 ¦ printf "%x %X %o %b %c %+d %05d %.3s %x" 255 255 8 5 65 1 -42 "abcdef" "hi"
printf "%[2]s %[1]s" "a" "b" ¦ printf "%.3g %.3d" 1234.5 5
int "12" ¦ int "010" ¦ int "1.0" ¦ int "x" ¦ int .half ¦ int64 true ¦ int .nothing ¦ float64 "1.5" ¦ float64 "x" ¦ atoi "007" ¦ atoi "x"
add 1 "2" .n ¦ add1 .labels.n ¦ sub 1 5 ¦ mul 2 3 4 ¦ div -7 2 ¦ mod -7 2 ¦ max 1 9 3 ¦ min 4 "2" ¦ add 9223372036854775807 1
addf 0.1 0.2 ¦ add1f 1.5 ¦ subf 1 0.9 ¦ mulf 1.1 1.1 ¦ divf 10 4 ¦ divf 2 3 ¦ divf -1 0.3 ¦ maxf 1 2.5 ¦ minf 1 2.5
floor 1.9 ¦ ceil "1.1" ¦ round 1.555 2 ¦ round 1.24 1 0.3 ¦ until 3 ¦ until -2 ¦ untilStep 1 10 4 ¦ seq 3 ¦ seq 5 2 ¦ seq 0 2 7 ¦ seq 0
toString .big ¦ toStrings .mixed ¦ upper "straße é" ¦ lower "ÀB" ¦ title "hello wide-world a_b é" ¦ untitle "Hello World"
snakecase "FirstName" ¦ snakecase "HTTPServer" ¦ snakecase "a-b c" ¦ snakecase "Bld4Floor3rd" ¦ snakecase "edge-01a" ¦ kebabcase "myApp_Name" ¦ camelcase "http_server" ¦ camelcase "edge-01-eu"
initials "First Try" ¦ trim "  a \n" ¦ trimAll "$-" "$-5.0$" ¦ trimAll "a" "aa" ¦ trimPrefix "edge-" .name ¦ trimSuffix "-01" .name ¦ nospace "a b c"
trunc 4 .name ¦ trunc -2 .name ¦ trunc 0 .name ¦ trunc 2 "éa" ¦ abbrev 6 "hello world" ¦ substr 1 3 .name ¦ substr 2 -1 .name ¦ substr 2 99 .name
contains "ge" .name ¦ hasPrefix "e" .name ¦ hasSuffix "x" .name ¦ replace "-" "$&" .name ¦ replace "" "." "ab" ¦ repeat 2 "ab"
indent 2 "a\nb" ¦ nindent 2 "a" ¦ quote .name 1 .nothing "a\"é\x01" ¦ squote .name 1 ¦ cat "a" 1 .nothing "b" ¦ plural "one" "many" 2
join "," .mixed ¦ join "," "a" ¦ splitList "-" .name ¦ splitList "" "ab" ¦ (split "-" .name)._1 ¦ splitn "." 2 "a.b.c" ¦ sortAlpha .list
base "a/b.c/" ¦ dir "a/b/c" ¦ dir "a" ¦ ext "a/.b" ¦ ext "a.b/c" ¦ clean "a/../b//c/" ¦ isAbs "/a"
len "é" ¦ len .list ¦ len .labels ¦ index .list 1 ¦ index .nested "a" "b" ¦ slice .list 1 3 ¦ slice .list 2 ¦ tuple 1 2
first .list ¦ last .list ¦ first list ¦ rest .list ¦ initial .list ¦ append .list 1 ¦ prepend .list 1 ¦ concat .list (list (list 1))
reverse .list ¦ compact (list 0 "" "a") ¦ uniq .list ¦ without .list "a" "z" ¦ has "a" .list ¦ has "a" .nothing ¦ chunk 3 .list ¦ mustFirst .list
dict "a" 1 2 3 "odd" ¦ get .labels "env" ¦ get .labels "x" ¦ hasKey .labels "constructor" ¦ dig "a" "b" "c" "d" .nested ¦ dig "a" "x" "d" .nested
pluck "env" .labels .nested ¦ keys .labels | sortAlpha ¦ values .labels | sortAlpha ¦ pick .labels "env" "x" ¦ omit .labels "env" ¦ deepCopy .nested
merge (dict "a" 1 "e" "" "m" (dict "x" 1)) (dict "a" 2 "b" 3 "e" "f" "m" (dict "x" 2 "y" 2))
mergeOverwrite (dict "a" 1 "t" true "m" (dict "x" 1 "z" 1)) (dict "a" "" "t" false "m" (dict "x" 2 "y" 2))
toJson .mixed ¦ toJson "<a&b>" ¦ toRawJson "<a&b>" ¦ toPrettyJson .mixed ¦ toPrettyJson .nested ¦ toJson .big ¦ toJson dict
(fromJson "{\"a\":[1]}").a ¦ mustFromJson "[1,2.5]" ¦ b64enc "é" ¦ b64dec "w6k=" ¦ urlquery "a b&c/é!*"
sha1sum .name ¦ sha256sum .name ¦ sha512sum .name ¦ adler32sum .name
regexMatch "^edge-\\d+$" .name ¦ regexMatch "(?i)^EDGE" .name ¦ regexFind "[[:digit:]]+" .name ¦ regexFindAll "[a-e]" .name -1 ¦ regexFindAll "x*" "axb" 2
regexReplaceAll "(\\w+)-(?P<n>\\d+)" .name "$n.$1$$ $1x" ¦ regexReplaceAll "a*" "baac" "-" ¦ regexReplaceAllLiteral "e" .name "$0"
regexSplit "-" "a-b-" -1 ¦ regexSplit "z*" "pizza" -1 ¦ regexSplit "," "a,b,c" 2 ¦ regexQuoteMeta "1.2+[a]"
(semver "v1.30.2-gke.1+x").Minor ¦ (semver "1.2-rc.1").Prerelease ¦ semverCompare ">=1.28, <1.31" "v1.30.2+k3s1" ¦ semverCompare "^1.2" "2.0.0"
semverCompare ">=1.28" "1.30.2-gke.1" ¦ semverCompare ">= 1.28-0" "1.30.2-gke.1" ¦ semverCompare "~1.2 || 3.x" "3.4" ¦ semverCompare "!=1.2.3" "1.2.3"
semverCompare "1.2 - 1.4" "1.4.9" ¦ semverCompare ">1.2" "1.2.5" ¦ semverCompare "<1.30-0" "1.30.0-rc.1"
`).flatMap((line) => line.split(' ¦ '));

export const CASES = [...SYNTAX, ...EXPRESSIONS.map((expression) => `« ${expression} »`)];

export const withDelimiters = (source: string, open: string, close: string) =>
  source.replace(/[«»]/g, (mark) => (mark === '«' ? open : close));

const call = (names: string, ...args: fc.Arbitrary<string>[]) =>
  fc.tuple(fc.constantFrom(...names.split(' ')), ...args).map((parts) => `(${parts.join(' ')})`);

/** Templates that are well typed, so that Helm accepts them all. */
export const wellTypedTemplate = fc.letrec<Record<'text' | 'number' | 'list' | 'test' | 'template', string>>((tie) => {
  const [text, number, list, test] = [tie('text'), tie('number'), tie('list'), tie('test')];
  const small = fc.nat(6).map(String);
  const literal = fc
    .string({ unit: fc.constantFrom(...'abAB01 -_./"\\\n<'), maxLength: 8 })
    .map((value) => JSON.stringify(value));
  const oneOf = (...options: fc.Arbitrary<string>[]) =>
    fc.oneof({ maxDepth: 4, depthIdentifier: 'template' }, ...options);
  return {
    text: oneOf(
      fc.oneof(literal, fc.constantFrom('$.name', '$.empty', '$.labels.n')),
      call('upper lower title trim nospace quote squote b64enc base dir ext clean toJson urlquery initials', text),
      call('trimAll trimPrefix trimSuffix default cat print', text, text),
      call('trunc repeat indent nindent abbrev', small, text),
      call('replace', text, text, text),
      call('join', text, list),
      call('toString toJson toPrettyJson', fc.oneof(number, list)),
      call('ternary', text, text, test),
    ),
    number: oneOf(
      fc.integer({ min: -999, max: 999 }).map(String),
      call('add sub mul max min', number, number),
      call('len', fc.oneof(text, list)),
    ),
    list: oneOf(
      fc.constant('$.list'),
      call('list', text, number),
      call('splitList', text, text),
      call('uniq reverse compact sortAlpha', call('concat', list, fc.constant('(list "z")'))),
      call('append prepend without', list, text),
    ),
    test: oneOf(
      fc.constant('$.yes'),
      call('eq ne lt ge contains hasPrefix hasSuffix', text, text),
      call('eq lt gt', number, number),
      call('has', text, list),
      call('not empty', text),
    ),
    template: fc
      .tuple(test, text, list, number)
      .map(
        ([a, b, c, d]) => `« if ${a} » « ${b} -» « else »« range $i, $v := ${c} »« $i »« $v »« end »« end »« ${d} »`,
      ),
  };
}).template;
