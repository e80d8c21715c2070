import { InputError } from '../../api/errors.js';
import type { Labels } from '../../api/object.js';
import type { HelmOptions } from '../../api/options.js';
import { compareBytes } from '../../api/order.js';
import { getOwn, isRecord, setOwn } from '../../api/records.js';
import { toYaml } from '../../api/yaml.js';
import type { ClusterFacts } from '../cluster-facts.js';
import type { Values } from '../values.js';
import { Budget } from './budget.js';
import { contextOf } from './context.js';
import { compileDocument, compileScalar, type Position, type Render } from './scalars.js';
import { fail, TemplateError, type Value } from './value.js';

const LABEL_PREFIX = 'global.fleet.clusterLabels.';

/** Helm values with holes. Clusters whose fillings are equal get equal values. */
export interface ValuesTemplate {
  /** @throws InputError that names the place, and holds no value. */
  fill(facts: ClusterFacts, labels: Labels): unknown[];
  /** Parts without holes are shared with the source, not copied. */
  build(fillings: readonly unknown[]): Values;
  /** Every hole is one value, so all keys outside the holes are known beforehand. */
  readonly fixedKeys: boolean;
}

type Build = (fillings: readonly unknown[]) => unknown;

/** Parses every template once; undefined if the values are the same everywhere. Throws an `InputError` on bad syntax. */
export function compileValues({
  values = {},
  templateValues = {},
  disablePreProcess,
}: HelmOptions): ValuesTemplate | undefined {
  const holes = new Holes();
  const base = disablePreProcess ? holes.find(values, false) : holes.findTemplates(values);
  const overrides = Object.entries(disablePreProcess ? {} : templateValues)
    .sort(([a], [b]) => compareBytes(a, b))
    .map(([key, source]) => [key, holes.document(`helm.templateValues.${key}`, source)] as const);
  if (!base && overrides.length === 0) return undefined;
  return {
    fixedKeys: holes.fixedKeys,
    fill: (facts, labels) => holes.fill(facts, labels),
    build(fillings) {
      if (base && overrides.length === 0) return base(fillings) as Values;
      const built = { ...((base ? base(fillings) : values) as Values) };
      for (const [key, build] of overrides) setOwn(built, key, build(fillings));
      return built;
    },
  };
}

function located<T>(path: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new InputError(`${path}${error.line && error.line > 1 ? `, line ${error.line}` : ''}: ${error.message}`);
  }
}

class Holes {
  fixedKeys = true;
  private fillers: ((labels: Labels, context: () => Value, budget: Budget) => unknown)[] = [];

  fill(facts: ClusterFacts, labels: Labels): unknown[] {
    const budget = new Budget();
    let context: Value | undefined;
    return this.fillers.map((filler) => filler(labels, () => (context ??= contextOf(facts, labels)), budget));
  }

  /** A variable or a block may span several strings, which only works on the text of all values, as Fleet renders it. */
  findTemplates(values: Values): Build | undefined {
    try {
      return this.find(values, true);
    } catch (firstError) {
      this.fillers = [];
      try {
        return this.wholeText(values);
      } catch {
        throw firstError;
      }
    }
  }

  find(values: Values, templates: boolean): Build | undefined {
    const visit = (node: unknown, path: string, position: Position, takesLabels: boolean): Build | undefined => {
      if (typeof node === 'string') {
        if (takesLabels && !position.inList && node.startsWith(LABEL_PREFIX))
          return this.label(node.slice(LABEL_PREFIX.length));
        return templates && node.includes('${') ? this.template(path, () => compileScalar(node, position)) : undefined;
      }
      if (Array.isArray(node)) {
        const inner = { column: position.column + (position.inList ? 2 : 0), inList: true };
        const items = node.map((item, index) =>
          visit(item, `${path}[${index}]`, inner, takesLabels && !position.inList),
        );
        return items.some(Boolean)
          ? (fillings) => items.map((item, index): unknown => (item ? item(fillings) : node[index]))
          : undefined;
      }
      if (!isRecord(node)) return undefined;
      const inner = { column: position.column + 2, inList: false };
      const members = Object.keys(node)
        .sort()
        .map((name) => ({
          name,
          key: templates && name.includes('${') ? this.key(path, name, inner) : undefined,
          value: visit(node[name], `${path}.${name}`, inner, takesLabels),
        }));
      // A templated key may turn out to equal another. Fleet's text is sorted, and the later one wins.
      const renames = members.some(({ key }) => key);
      const rewritten = renames ? members : members.filter(({ value }) => value);
      if (rewritten.length === 0) return undefined;
      return (fillings) => {
        const built = renames ? {} : { ...node };
        for (const { name, key, value } of rewritten) {
          setOwn(built, key ? String(key(fillings)) : name, value ? value(fillings) : node[name]);
        }
        return built;
      };
    };
    return visit(values, 'helm.values', { column: -2, inList: false }, true);
  }

  /** A template whose whole output is YAML. */
  document(path: string, source: string): Build {
    return this.template(path, () => compileDocument(source));
  }

  private wholeText(values: Values): Build {
    this.fixedKeys = false;
    const source = toYaml(values, { sortKeys: true }).replace(
      /(?<=: )global\.fleet\.clusterLabels\.([-./\w]+)$/gm,
      (_, label: string) => `\${ get .ClusterLabels "${label}" | quote }`,
    );
    return this.template('helm.values', () => {
      const render = compileDocument(source);
      return (context, budget) => {
        const rendered = render(context, budget) ?? {};
        return isRecord(rendered) ? rendered : fail('the output is not a map');
      };
    });
  }

  private key(path: string, source: string, position: Position): Build {
    this.fixedKeys = false;
    return this.template(`a key of ${path}`, () => {
      const render = compileScalar(source, position);
      return (context, budget) => {
        const key = render(context, budget);
        return typeof key === 'object' ? fail('the output is empty, a list or a map; quote it') : key;
      };
    });
  }

  private label(name: string): Build {
    const index = this.fillers.push((labels) => getOwn(labels, name) ?? '') - 1;
    return (fillings) => fillings[index];
  }

  private template(path: string, compile: () => Render): Build {
    const render = located(path, compile);
    const index = this.fillers.push((_, context, budget) => located(path, () => render(context(), budget))) - 1;
    return (fillings) => fillings[index];
  }
}
