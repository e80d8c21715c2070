import fc from 'fast-check';
import { compileSelector, selectorQuery } from '../../planning/selectors.js';
import { clusterFacts, compileMatcher, compileTargets, namespacesInScope } from '../../planning/targeting.js';

const DISPLAY_NAME = 'management.cattle.io/cluster-display-name';

const having = (matchLabels: Record<string, string>) => ({ matchLabels });
const expression = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});
const group = (name: string, selector: any, labels = {}) => ({
  metadata: { name, namespace: 'ws', labels },
  spec: { selector },
});
const cluster = (labels: Record<string, string>, groups: any[] = [], name = 'edge') =>
  clusterFacts({ metadata: { name, namespace: 'ws', labels } }, groups);
const outcome = (spec: any, facts: any, options = {}) => {
  const selection = compileTargets(spec, options)(facts);
  return selection.selected ? selection.entries.map((entry) => entry.name).join('+') : selection.reason;
};

describe('label selectors', () => {
  test.each([
    [{}, true, ''],
    [having({ tier: '', env: 'prod' }), true, 'env=prod,tier='],
    [having({ absent: '' }), false, 'absent='],
    [expression('env', 'In', 'dev', 'prod'), true, 'env in (dev,prod)'],
    [expression('env', 'NotIn', 'prod'), false, 'env notin (prod)'],
    [expression('absent', 'NotIn', 'prod'), true, 'absent notin (prod)'],
    [expression('tier', 'Exists'), true, 'tier'],
    [expression('constructor', 'Exists'), false, 'constructor'],
    [expression('example.com/x', 'DoesNotExist'), true, '!example.com/x'],
  ])('%j', (selector, matches, query) => {
    expect(compileSelector(selector)({ env: 'prod', tier: '' })).toBe(matches);
    expect(selectorQuery(selector)).toBe(query);
  });

  test.each([
    [expression('env', 'in', 'a'), 'matchExpressions[0]: "in" is not an operator'],
    [expression('env', 'In'), 'needs at least one value'],
    [expression('env', 'Exists', 'a'), 'takes no values'],
    [having({ 'a/b/c': 'x' }), '"a/b/c" is not a label key'],
    [having({ env: 'a,b=c' }), '"a,b=c" is not a value for label env'],
    [having({ env: 'a'.repeat(64) }), 'at most 63'],
  ])('%j is refused', (selector, message) => expect(() => compileSelector(selector)).toThrow(message));
});

describe('the matcher', () => {
  const groups = [group('all', {}, { size: 'big' }), group('eu', having({ region: 'eu' })), group('none', undefined)];
  const grouped = cluster({ region: 'eu', [DISPLAY_NAME]: 'Berlin' }, groups);

  test.each([
    [{ name: 'only a name' }, false, false],
    [{ clusterName: '', clusterGroup: '' }, false, false],
    [{ clusterName: 'edge' }, true, true],
    [{ clusterName: 'Berlin' }, true, false],
    [{ clusterName: 'edge', clusterSelector: having({ region: 'us' }) }, false, false],
    [{ clusterSelector: {} }, true, true],
    [{ clusterGroup: 'eu' }, true, false],
    [{ clusterGroup: 'none' }, false, false],
    [{ clusterGroupSelector: {} }, true, true],
    [{ clusterGroupSelector: expression('size', 'DoesNotExist') }, true, true],
    [{ clusterGroup: 'all', clusterGroupSelector: having({ size: 'big' }) }, true, false],
    [{ clusterGroup: 'eu', clusterGroupSelector: having({ size: 'big' }) }, false, false],
  ])('%j: in groups %s, in none %s', (criteria, inGroups, inNone) => {
    expect([grouped, cluster({})].map(compileMatcher(criteria))).toEqual([inGroups, inNone]);
  });
});

describe('targets', () => {
  const layered = {
    targets: [
      { name: 'A', clusterSelector: having({ env: 'prod' }) },
      { name: 'B', clusterSelector: having({ region: 'eu' }) },
      { name: 'C', clusterSelector: having({ env: 'lab' }), doNotDeploy: true },
      { name: 'T', clusterSelector: expression('env', 'Exists') },
    ],
    targetRestrictions: [{ clusterSelector: expression('env', 'NotIn', 'secret') }],
  };
  const vetoed = 'targets[2] (C) sets doNotDeploy';
  const restricted = 'targets[3] (T) matches, but no entry of targetRestrictions does';

  test.each([
    [{ env: 'prod', region: 'eu' }, 'A', 'T+A+B'],
    [{ env: 'lab', region: 'eu' }, 'B', vetoed],
    [{ env: 'lab' }, vetoed, vetoed],
    [{ env: 'dev' }, 'T', 'T'],
    [{ region: 'eu' }, 'no target matches', 'no target matches'],
    [{ env: 'secret' }, restricted, restricted],
  ])('%j', (labels, first, all) => {
    expect(outcome(layered, cluster(labels))).toBe(first);
    expect(outcome({ ...layered, targetCustomizationMode: 'AllMatches' }, cluster(labels))).toBe(all);
  });

  test('a Bundle without targets goes nowhere', () => {
    expect(outcome(undefined, cluster({}))).toBe('the Bundle has no targets');
  });

  test('a restriction must hold under the same group as the target', () => {
    const spec = { targets: [{ clusterGroup: 'a' }], targetRestrictions: [{ clusterGroup: 'b' }] };
    expect(compileTargets(spec)(cluster({}, [group('a', {}), group('b', {})])).selected).toBe(false);
  });

  test('a display name cannot attract a Bundle that asks for real names', () => {
    const spec = { targets: [{ name: 'T', clusterName: 'other' }] };
    expect(outcome(spec, cluster({ [DISPLAY_NAME]: 'other' }))).toBe('T');
    expect(outcome(spec, cluster({ [DISPLAY_NAME]: 'other' }), { realNamesOnly: true })).toBe('no target matches');
  });

  test('an invalid selector is named by its place', () => {
    const targets = [{ clusterName: 'a' }, { clusterGroupSelector: expression('a', 'Is') }];
    expect(() => compileTargets({ targets })).toThrow('targets[1].clusterGroupSelector.matchExpressions[0]');
  });

  test('a group with an invalid selector leaves undecided just what depends on it', () => {
    const facts = cluster({}, [group('broken', expression('a', 'Is'))]);
    expect(compileTargets({ targets: [{ clusterGroup: 'broken' }] })(facts)).toEqual({
      selected: false,
      undecided: true,
      reason: expect.stringContaining('ClusterGroup ws/broken'),
    });
    expect(outcome({ targets: [{ name: 'T', clusterName: 'edge' }, { clusterGroup: 'broken' }] }, facts)).toBe('T');
    expect(outcome({ targets: [{ clusterGroup: 'other' }] }, facts)).toBe('no target matches');
  });

  test('without restrictions the first entry that the matcher accepts decides', () => {
    const word = fc.constantFrom('a', 'b', 'c');
    const labels = fc.dictionary(fc.constantFrom('env', DISPLAY_NAME), word);
    const entry = fc.record(
      { clusterName: word, clusterGroup: word, clusterSelector: labels.map(having), doNotDeploy: fc.boolean() },
      { requiredKeys: [] },
    );
    const groups = ['a', 'b'].map((name) => group(name, having({ env: name })));
    fc.assert(
      fc.property(fc.array(entry), labels, word, (targets, clusterLabels, name) => {
        const facts = cluster(clusterLabels, groups, name);
        const first = targets.find((target) => compileMatcher(target)(facts));
        const selection = compileTargets({ targets })(facts);
        expect(selection.selected ? selection.entries : []).toEqual(first && !first.doNotDeploy ? [first] : []);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('namespaces in scope', () => {
  const bundle = { metadata: { name: 'shop', namespace: 'home', labels: { shared: 'yes' } } };
  const namespaces = [{ metadata: { name: 'west', labels: { team: 'a' } } }, { metadata: { name: 'east' } }];
  const scope = (fields: object, namespace = 'home') =>
    namespacesInScope(bundle, [{ metadata: { name: 'map', namespace }, ...fields }], namespaces);

  test.each([
    [{ bundleSelector: {}, namespaceSelector: {} }, ['east', 'home', 'west']],
    [{ bundleSelector: having({ shared: 'yes' }), namespaceSelector: having({ team: 'a' }) }, ['home', 'west']],
    [{ bundleSelector: having({ shared: 'no' }), namespaceSelector: expression('a', 'Is') }, ['home']],
    [{ bundleSelector: {} }, ['home']],
    [{ namespaceSelector: {} }, ['home']],
  ])('%j', (fields, expected) => expect(scope(fields)).toEqual(expected));

  test('a mapping in another namespace has no say', () => {
    expect(scope({ bundleSelector: {}, namespaceSelector: {} }, 'west')).toEqual(['home']);
  });

  test('an invalid mapping is an error, not a smaller scope', () => {
    expect(() => scope({ bundleSelector: {}, namespaceSelector: expression('a', 'Is') })).toThrow(
      'BundleNamespaceMapping home/map: namespaceSelector',
    );
  });
});
