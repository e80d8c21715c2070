import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar as ScalarNode, type YAMLMap } from 'yaml';
import { isRecord, setOwn } from './records.js';
import { resolvePlain, type Scalar } from './yaml-scalars.js';

export const MAX_DEPTH = 200;
/** What aliases may add to one file. A value counts 1, plus 1 for every 32 characters. */
const MAX_ALIAS_WEIGHT = 1_000_000;
const CORE_TAG = 'tag:yaml.org,2002:';
const TAG_TYPES: Record<string, string[]> = {
  int: ['number', 'bigint'],
  float: ['number', 'bigint'],
  bool: ['boolean'],
  null: ['object'],
};

/**
 * For an integer that a double cannot hold. `refuse` never changes a number silently, `round` is what Helm does to
 * values, and `bigint` keeps it exact for a caller that writes it back with `toYaml`.
 */
export type LargeIntegers = 'refuse' | 'round' | 'bigint';

interface Anchored {
  readonly value: unknown;
  readonly weight: number;
  readonly height: number;
}

/**
 * Turns the nodes of one file into JSON values. The library's own conversion searches the document for each alias,
 * shares aliased objects, and merges in another order than kubectl.
 */
export class ValueReader {
  private anchors = new Map<string, Anchored>();
  private duplicates: { key: string; offset: number }[] = [];
  private weight = 0;
  private aliasWeight = 0;
  private deepest = 0;

  constructor(
    private readonly fail: (offset: number, cause: string) => never,
    private readonly largeIntegers: LargeIntegers,
  ) {}

  document(root: ParsedNode | null) {
    this.anchors = new Map();
    this.duplicates = [];
    return { value: this.read(root, 0), duplicates: this.duplicates };
  }

  private read(node: ParsedNode | null, depth: number, key?: string): unknown {
    if (!node) return null;
    if (isAlias(node)) return this.expand(node.source, node.range[0], depth);
    const { weight, deepest } = this;
    this.deepest = depth;
    this.weight += 1;
    let value: unknown;
    if (isMap(node)) value = this.map(node, depth);
    else if (isSeq(node)) value = node.items.map((item) => this.read(item, depth + 1));
    else value = this.number(this.scalar(node), node.range[0], key);
    if (node.anchor) {
      this.anchors.set(node.anchor, { value, weight: this.weight - weight, height: this.deepest - depth });
    }
    this.deepest = Math.max(deepest, this.deepest);
    return value;
  }

  private expand(name: string, offset: number, depth: number): unknown {
    const anchored = this.anchors.get(name);
    if (!anchored) this.fail(offset, 'this alias has no complete anchor above it; quote text that starts with *');
    this.weight += anchored.weight;
    this.aliasWeight += anchored.weight;
    this.deepest = Math.max(this.deepest, depth + anchored.height);
    if (this.deepest > MAX_DEPTH) this.fail(offset, `aliases nest deeper than ${MAX_DEPTH} levels`);
    if (this.aliasWeight > MAX_ALIAS_WEIGHT) this.fail(offset, `aliases expand to over ${MAX_ALIAS_WEIGHT} values`);
    return typeof anchored.value === 'object' ? structuredClone(anchored.value) : anchored.value;
  }

  private map(node: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const result: Record<string, unknown> = {};
    const written = new Set<string>();
    for (const pair of node.items) {
      const offset = pair.key.range[0];
      if (isMergeKey(pair.key)) {
        // As in kubectl, a merge overrides the keys above it, and the first map of a list wins.
        for (const source of [this.read(pair.value, depth)].flat().reverse()) {
          if (!isRecord(source)) this.fail(offset, 'the merge key << needs a map or a list of maps');
          for (const [key, value] of Object.entries(source)) setOwn(result, key, value);
        }
        continue;
      }
      const key = this.key(pair.key, depth);
      if (written.has(key)) {
        if (depth === 0 && key === 'kind')
          this.fail(offset, 'a second "kind" would drop an object; put --- between them');
        this.duplicates.push({ key, offset });
      }
      written.add(key);
      setOwn(result, key, this.read(pair.value, depth + 1, key));
    }
    return result;
  }

  private key(node: ParsedNode, depth: number): string {
    const key = isScalar(node) && !node.anchor ? this.scalar(node) : this.read(node, depth + 1);
    if (typeof key !== 'object') return String(key);
    const cause = key === null ? 'a key is empty or null' : 'a key is a map or a list (an unrendered {{ template }}?)';
    return this.fail(node.range[0], `${cause}; quote it`);
  }

  private scalar({ source, tag, type, range }: ScalarNode.Parsed): Scalar {
    this.weight += source.length >> 5;
    if (!tag) return type === 'PLAIN' ? resolvePlain(source) : source;
    const name = tag.startsWith(CORE_TAG) ? tag.slice(CORE_TAG.length) : '';
    if (name === 'binary') return Buffer.from(source, 'base64').toString();
    if (!Object.hasOwn(TAG_TYPES, name)) return source;
    const value = resolvePlain(source);
    return TAG_TYPES[name]?.includes(typeof value) ? value : this.fail(range[0], `this value is not a !!${name}`);
  }

  private number(value: Scalar, offset: number, key?: string): Scalar {
    if (typeof value === 'number' && !Number.isFinite(value)) {
      this.fail(offset, 'Kubernetes has no infinite or NaN numbers; quote the value');
    }
    if (typeof value !== 'bigint' || this.largeIntegers === 'bigint') return value;
    // The bounds of a CRD's schema are doubles in Kubernetes too.
    if (this.largeIntegers === 'round' || key === 'maximum' || key === 'minimum') return Number(value);
    return this.fail(offset, 'this integer is past 2^53 and would lose digits; quote it or use a smaller one');
  }
}

function isMergeKey(node: unknown): boolean {
  return isScalar(node) && node.source === '<<' && node.type === 'PLAIN';
}
