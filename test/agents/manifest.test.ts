import fc from 'fast-check';
import { contentManifest } from '../../api/hashes.js';
import { agentBundle, sameAgentSpec } from '../../planning/agent/bundle.js';
import { importRecord } from '../../planning/agent/install.js';
import { agentManifest } from '../../planning/agent/manifest.js';
import { agentImage, agentSettings } from '../../planning/agent/settings.js';
import { sortedTolerations } from '../../planning/agent/unordered.js';

const IMAGE = 'registry.example/fairlead:1';
const DOWNSTREAM = { server: 'https://edge.example', kubeconfig: '' };

const settingsWith = (settings: object = {}, annotations?) =>
  agentSettings({ settings: { agentImage: IMAGE, ...settings }, checkinIntervalMs: 900_000 }, annotations, 'system');
const clusterWith = (spec: object = {}, annotations?) => ({
  metadata: { namespace: 'shop', name: 'edge', uid: 'u', annotations },
  spec,
});
const objectOf = (kind: string, spec: object): any =>
  agentManifest(clusterWith(spec), settingsWith(), IMAGE).find((object) => object.kind === kind);
const podOf = (spec: object) => objectOf('Deployment', spec).spec.template.spec;

/** Everything that decides whether there is a new Content, a Bundle update or another import. */
function outcomeOf({ spec, hub }) {
  const [cluster, settings] = [clusterWith(spec), settingsWith(hub)];
  const bundle = agentBundle(cluster, settings);
  const imported = importRecord({ cluster, settings, pullSecrets: [] }, DOWNSTREAM);
  return { content: contentManifest(bundle.spec.resources).name, bundle, imported };
}

function frozen<T>(value: T): T {
  if (typeof value === 'object') Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

/** Reorders every list and every map's keys, at every depth. */
function permuted(value, next: () => number) {
  const shuffled = (items) =>
    items
      .map((item) => [next(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return shuffled(value.map((item) => permuted(item, next)));
  return Object.fromEntries(shuffled(Object.entries(value).map(([key, item]) => [key, permuted(item, next)])));
}

// Few distinct values, so that ties in the first sort keys are common.
const word = fc.constantFrom('', 'a', 'b', 'B', 'é');
const listOf = <T>(item: fc.Arbitrary<T>, maxLength = 3) => fc.array(item, { maxLength });
const some = (fields) => fc.record(fields, { requiredKeys: [] });
const toleration = some({
  key: word,
  value: word,
  operator: fc.constantFrom('', 'Equal', 'Exists'),
  effect: fc.constantFrom('', 'NoSchedule', 'NoExecute'),
  tolerationSeconds: fc.constantFrom(-1, 0, 9, 10, 100),
});
const term = fc.record({
  matchExpressions: listOf(fc.record({ key: word, operator: fc.constant('In'), values: listOf(word) })),
});
const quantities = fc.dictionary(fc.constantFrom('cpu', 'memory', 'storage'), fc.constantFrom('1', '2Gi'));
const pullSecrets = listOf(fc.record({ name: word }));

const UNORDERED = {
  agentTolerations: fc.record({ spec: fc.record({ agentTolerations: listOf(toleration, 8) }) }),
  agentAffinity: fc.record({
    spec: fc.record({
      agentAffinity: fc.record({
        nodeAffinity: some({
          requiredDuringSchedulingIgnoredDuringExecution: fc.record({ nodeSelectorTerms: listOf(term) }),
          preferredDuringSchedulingIgnoredDuringExecution: listOf(fc.record({ weight: fc.nat(2), preference: term })),
        }),
      }),
    }),
  }),
  agentResources: fc.record({
    spec: fc.record({ agentResources: some({ limits: quantities, requests: quantities, claims: pullSecrets }) }),
  }),
  agentPullSecrets: fc.record({ spec: fc.record({ agentPullSecrets: pullSecrets }) }),
  imagePullSecrets: fc.record({ hub: fc.record({ imagePullSecrets: pullSecrets }) }),
};

describe('the agent Bundle', () => {
  test.each(Object.entries(UNORDERED))('is the same, with no import, in any order of %s', (_, inputs) => {
    const property = fc.property(inputs, fc.infiniteStream(fc.nat()), (given: any, numbers) => {
      const before = outcomeOf(frozen(given));
      const after = outcomeOf(frozen(permuted(given, () => numbers.next().value)));
      expect(after).toEqual(before);
      expect(sameAgentSpec(before.bundle.spec, after.bundle.spec)).toBe(true);
    });
    fc.assert(property, { seed: 6, numRuns: 50 });
  });

  test('sorts tolerations by key, value, operator, effect and then seconds, as a number with unset first', () => {
    const sorted = [
      { operator: 'Exists' },
      { key: 'a', operator: 'Exists' },
      { key: 'a', value: 'x', operator: 'Equal', effect: 'NoSchedule' },
      ...[undefined, -1, 0, 9, 10].map((tolerationSeconds) => ({
        ...{ key: 'a', value: 'x', operator: 'Exists', effect: 'NoExecute' },
        tolerationSeconds,
      })),
      { key: 'a', value: 'x', operator: 'Exists', effect: 'NoSchedule' },
      { key: 'a', value: 'y', operator: 'Equal' },
      { key: 'b' },
    ];
    expect(sortedTolerations(frozen(sorted.toReversed()))).toEqual(sorted);
    expect(podOf({ agentTolerations: sorted.toReversed() }).tolerations.slice(2)).toEqual(sorted);
  });

  test.each([
    [{ spec: { agentTolerations: [{ key: 'a' }] } }, true, ['objects']],
    [{ spec: { agentEnvVars: [{ name: 'A', value: '1' }] } }, true, ['objects']],
    [{ spec: { agentAffinity: {} } }, true, ['objects']],
    [{ spec: { agentResources: { limits: { cpu: '1' } } } }, true, ['objects']],
    [{ spec: { hostNetwork: true } }, true, ['objects']],
    [{ spec: { agentNamespace: 'other' } }, true, ['link', 'objects']],
    [{ spec: { privateRepoURL: 'mirror.example' } }, true, ['image']],
    [{ hub: { agentImage: 'registry.example/fairlead:2' } }, true, ['image']],
    [{ spec: { redeployAgentGeneration: 1 } }, false, ['link']],
    [{ hub: { apiServerURL: 'https://moved.example' } }, false, ['link']],
    [{ spec: { paused: true, templateValues: { a: 1 } } }, false, []],
  ])('%j: a new Content is %s, and the import differs in %j', (change: any, isNew, parts) => {
    const [before, after] = [outcomeOf({} as any), outcomeOf(change)];
    expect(after.content !== before.content).toBe(isNew);
    expect(Object.keys(after.imported).filter((part) => after.imported[part] !== before.imported[part])).toEqual(parts);
  });

  test('keeps variables in their order, since one can refer to another', () => {
    const agentEnvVars = [
      { name: 'Z', value: '1' },
      { name: 'A', value: '$(Z)' },
    ];
    expect(podOf({ agentEnvVars }).containers[0].env.slice(-2)).toEqual(agentEnvVars);
  });

  test('has one limit in its disruption budget', () => {
    const budget = (podDisruptionBudget) =>
      objectOf('PodDisruptionBudget', { agentSchedulingCustomization: { podDisruptionBudget } }).spec;
    expect(budget({ minAvailable: '1', maxUnavailable: '0' })).toEqual({
      selector: expect.anything(),
      minAvailable: 1,
    });
    expect(budget({ maxUnavailable: '50%' })).toEqual({ selector: expect.anything(), maxUnavailable: '50%' });
    expect(() => budget({ minAvailable: '1', maxUnavailable: '1' })).toThrow(/not both/);
  });

  test.each([
    [{ agentImage: '' }, {}, undefined],
    [{ agentImage: 'mirror.example/rancher/fleet-agent:v0.15.0' }, {}, undefined],
    [{ agentImage: 'renamed:1' }, {}, undefined],
    [{}, { privateRepoURL: 'mirror.example/' }, `mirror.example/${IMAGE}`],
    [{ systemDefaultRegistry: 'registry.example/' }, { privateRepoURL: 'mirror.example' }, 'mirror.example/fairlead:1'],
  ])('with settings %j and spec %j runs %s', (settings, spec, image) => {
    const takenOver = { 'fairlead.dev/fleet-agent-image': 'renamed:1' };
    expect(agentImage(clusterWith(spec), settingsWith(settings, takenOver))).toBe(image);
  });
});
