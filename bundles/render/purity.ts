import type { RenderedChart } from './rendered.js';

/** What a pure chart reads of the cluster's capabilities. */
export interface CapabilitiesRead {
  kubeVersion: boolean;
  /** The arguments of `.Capabilities.APIVersions.Has`. */
  readonly apiVersions: Set<string>;
}

/** Keywords, and functions of nothing but their arguments. Whatever a later Helm adds is impure until listed. */
const PURE = new Set(
  `if else end range with define block template break continue true false nil
  and or not eq ne lt le gt ge len index slice print printf println html js urlquery
  include required fail default empty coalesce ternary all any compact
  toYaml toYamlPretty mustToYaml fromYaml fromYamlArray toJson mustToJson toPrettyJson toRawJson fromJson fromJsonArray
  toToml fromToml toString toStrings int int64 float64 atoi toDecimal typeOf typeIs typeIsLike kindOf kindIs deepEqual
  quote squote cat indent nindent trim trimAll trimPrefix trimSuffix trunc abbrev substr repeat replace nospace wrap
  upper lower title untitle snakecase camelcase kebabcase contains hasPrefix hasSuffix split splitn splitList join
  sortAlpha plural regexMatch regexFind regexFindAll regexReplaceAll regexReplaceAllLiteral regexSplit regexQuoteMeta
  mustRegexMatch mustRegexFind mustRegexReplaceAll b64enc b64dec b32enc b32dec sha1sum sha256sum sha512sum adler32sum
  add add1 sub mul div mod max min addf subf mulf divf maxf minf floor ceil round until untilStep seq
  list tuple first last rest initial append mustAppend prepend concat reverse uniq without has mustHas chunk
  dict get set unset hasKey keys values pick omit pluck dig merge mustMerge mergeOverwrite mustMergeOverwrite
  deepCopy mustDeepCopy semver semverCompare base dir ext clean isAbs urlParse urlJoin`.split(/\s+/),
);

/** The ways into the top-level context that give the same answer on every cluster and at every revision. */
const STEADY = /^(Release\.(Name|Namespace|Service)|Chart\.(?!Annotations)\w+)\b/;
const GUARDED = /^(Release|Chart|Capabilities|Subcharts)\b/;
/** Not `Minor`: some clusters report it as "31+", which `helm template` cannot be told. */
const KUBE_VERSION = /^Capabilities\.KubeVersion\.(Version|GitVersion|Major)$/;

const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;
/** Files that only a real install handles, and packed subcharts, which are not looked into. */
const OPAQUE = /^(charts\/[^/]+\/)*(crds\/|charts\/[^/]+\.tgz$|requirements\.yaml$)/;
const TOKEN = /\s+|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'|\}\}|:=|[\p{L}\p{N}_$.]+|[^]/uy;

/**
 * Proves that a chart's output follows from its files, values, release name and namespace, and the capabilities
 * that are returned. Undefined means "not proven": it may use randomness, the clock, `lookup`, DNS, `tpl` or the
 * release's revision.
 */
export function provePure({ files, metadata }: RenderedChart): CapabilitiesRead | undefined {
  const read: CapabilitiesRead = { kubeVersion: Boolean(metadata.kubeVersion), apiVersions: new Set() };
  for (const [name, bytes] of files) {
    if (OPAQUE.test(name)) return undefined;
    if (!TEMPLATE.test(name)) continue;
    const actions = actionsOf(bytes.toString());
    if (!actions?.every((tokens) => callsArePure(tokens, read)) || contextEscapes(actions)) return undefined;
  }
  return read;
}

/** The tokens of each `{{ }}`, without spaces, comments and signs; undefined if one is left open. */
function actionsOf(text: string): string[][] | undefined {
  const actions: string[][] = [];
  for (let start = text.indexOf('{{'); start >= 0; start = text.indexOf('{{', TOKEN.lastIndex)) {
    const tokens: string[] = [];
    TOKEN.lastIndex = start + 2;
    for (let token = TOKEN.exec(text)?.[0]; token !== '}}'; token = TOKEN.exec(text)?.[0]) {
      if (token === undefined || token === '/') return undefined;
      if (!/^(\s|\/\*|-$)/.test(token)) tokens.push(token);
    }
    actions.push(tokens);
  }
  return actions;
}

function callsArePure(tokens: readonly string[], read: CapabilitiesRead): boolean {
  return tokens.every((token, at) => {
    if (/^[\p{L}_]/u.test(token)) return PURE.has(token);
    const fields = /^(?:\$[^.]*)?\.(.+)/.exec(token)?.[1] ?? '';
    if (!GUARDED.test(fields) || STEADY.test(fields)) return true;
    if (KUBE_VERSION.test(fields)) return (read.kubeVersion = true);
    const asked = fields === 'Capabilities.APIVersions.Has' && /^"([\w./-]+)"$/.exec(tokens[at + 1] ?? '')?.[1];
    if (asked) read.apiVersions.add(asked);
    return Boolean(asked);
  });
}

/**
 * The top-level context holds the revision, so `toYaml $` reads that without naming it. The context may therefore
 * only be handed to a named template or put in a variable, and both of those are taken to hold it too.
 */
function contextEscapes(actions: readonly string[][]): boolean {
  const holders = new Set(['$']);
  // For each open block, whether dot may be the context within it.
  const blocks = [true];
  for (const tokens of actions) {
    const [first = '', second] = tokens;
    if (first === 'end' || first === 'else') blocks.pop();
    const dot = blocks.at(-1) ?? true;
    const holds = (token = '') => holders.has(token) || (token === '.' && dot);

    if (tokens.length === 3 && second === ':=' && holds(tokens[2])) holders.add(first);
    else if (tokens.some((token, at) => holds(token) && !isTemplateArgument(tokens, at))) return true;

    const opens = first === 'else' ? second : first;
    if (opens === 'with' || opens === 'range') blocks.push(false);
    else if (opens === 'define' || opens === 'block') blocks.push(true);
    else if (opens === 'if' || first === 'else') blocks.push(dot);
  }
  return false;
}

/** Whether a token is the whole argument of a named template, whose name is one operand or one bracketed call. */
function isTemplateArgument(tokens: readonly string[], at: number): boolean {
  let name = at - 1;
  for (let depth = Number(tokens[name] === ')'); depth > 0 && name > 0;) {
    const token = tokens[--name];
    depth += token === ')' ? 1 : token === '(' ? -1 : 0;
  }
  return tokens[at - 1] !== '(' && /^(include|template|block)$/.test(tokens[name - 1] ?? '');
}
