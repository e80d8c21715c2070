import { specOf } from '../../bundles/scan/overrides.js';
import { mergeOptions } from '../../planning/options.js';
import { admitBundle, admitGitRepo, admitHelmOp, tenantLimits } from '../../planning/tenants.js';

const REPO = 'https://git.example/team/shop';
const FROM_GIT = { 'fleet.cattle.io/repo-name': 'shop' };
const REQUIRED = { requireServiceAccount: true };

/** Each is named for its place in the list, and they are handed over in reverse. */
function limits(policies: object[], restrictions: object[] = []) {
  const named = (list) => list.map((rules, index) => ({ metadata: { name: `${index}` }, ...rules })).toReversed();
  return tenantLimits(named(policies), named(restrictions));
}

function expectVerdict(admit: () => unknown, refusal?: RegExp) {
  if (refusal) expect(admit).toThrow(refusal);
  else expect(admit).not.toThrow();
}

describe('a Bundle', () => {
  const listed = { allowedServiceAccounts: ['a'] };
  const withTarget = (serviceAccount: string) => ({ serviceAccount: 'a', targets: [{}, { serviceAccount }] });

  test.each([
    [[], {}, undefined],
    [[REQUIRED], {}, /spec.serviceAccount must name an account/],
    [[REQUIRED], { serviceAccount: '-' }, /spec.serviceAccount must name an account/],
    [[REQUIRED], { targets: [{ serviceAccount: 'a' }] }, /spec.serviceAccount must name an account/],
    [[REQUIRED], withTarget('-'), /spec.targets\[1\].serviceAccount must name an account/],
    [[REQUIRED], withTarget(''), undefined],
    [[{ requireServiceAccount: false }, REQUIRED], {}, /must name an account/],
    [[listed], {}, undefined],
    [[listed], { serviceAccount: 'b' }, /spec.serviceAccount is "b"; use one of a$/],
    [[listed], withTarget('b'), /spec.targets\[1\].serviceAccount is "b"/],
    [[listed], withTarget('-'), /spec.targets\[1\].serviceAccount is "-"/],
    [[listed, { allowedServiceAccounts: ['b'] }], withTarget('b'), undefined],
  ])('under %j with %j: %s', (policies, spec, refusal) => {
    expectVerdict(() => admitBundle(limits(policies), {}, spec), refusal);
  });

  test('creates no namespace where an account is required, unless a Policy allows it', () => {
    const spec = { serviceAccount: 'a', createNamespace: true };
    expect(admitBundle(limits([REQUIRED]), {}, spec)).toEqual({ createNamespace: false });
    expect(admitBundle(limits([REQUIRED, { allowNamespaceCreation: true }]), {}, spec)).toEqual({});
  });

  test("of a GitRepo is also held to the restrictions' accounts and selectors", () => {
    const expression = { key: 'tier', operator: 'Exists' };
    const selecting = (matchLabels) => ({
      allowedTargetNamespaceSelector: { matchLabels, matchExpressions: [expression] },
    });
    const restricted = limits([], [{ ...listed, ...selecting({ team: 'a', x: '1' }) }, selecting({ team: 'b' })]);
    expect(admitBundle(restricted, FROM_GIT, {})).toEqual(selecting({ team: 'b', x: '1' }));
    expect(() => admitBundle(restricted, FROM_GIT, withTarget('b'))).toThrow(/is "b"/);
    expect(admitBundle(restricted, {}, withTarget('b'))).toEqual({});
  });
});

describe('a GitRepo', () => {
  const patterns = (...allowedRepoPatterns: string[]) => ({ allowedRepoPatterns });
  const namespaces = { allowedTargetNamespaces: ['shop'] };

  test.each([
    [[REQUIRED], [], {}, /spec.serviceAccount must name an account/],
    [[{ ...REQUIRED, gitRepo: { defaultServiceAccount: 'a' } }], [], {}, undefined],
    [[{ ...REQUIRED, gitRepo: { defaultServiceAccount: 'a' } }], [], { serviceAccount: '-' }, /must name an account/],
    [[{ allowedServiceAccounts: ['a'] }], [{ allowedServiceAccounts: ['b'] }], { serviceAccount: 'b' }, undefined],
    [[], [{ allowedServiceAccounts: ['b'], defaultServiceAccount: 'a' }], {}, /serviceAccount is "a"/],
    [[], [{ allowedClientSecretNames: ['a'] }], { clientSecretName: 'b' }, /clientSecretName is "b"/],
    [[], [namespaces], {}, /targetNamespace must be set/],
    [[], [namespaces], { targetNamespace: 'kube-system' }, /targetNamespace is "kube-system"/],
    [[], [namespaces], { targetNamespace: 'shop' }, undefined],
    [[], [{ allowedTargetNamespaceSelector: {} }], { targetNamespace: '-' }, /targetNamespace must be set/],
    [[], [patterns('git\\.example/team')], {}, undefined],
    [[{ gitRepo: patterns('git\\.example/team') }], [], {}, /spec.repo must match one of/],
    [[{ gitRepo: patterns('other|https://git\\.example/team') }], [], {}, /spec.repo must match one of/],
    [[{ gitRepo: patterns('https://git\\.example/team/.*') }], [], {}, undefined],
    [[{ gitRepo: patterns('(') }], [], {}, /must match one of \( \(/],
    [[{ gitRepo: patterns('(a+)+b') }], [], { repo: 'a'.repeat(4000) }, /must match one of/],
    [[{ gitRepo: patterns('.*') }], [], { repo: 'a'.repeat(5000) }, /over 4096 characters/],
  ])('case %#, under %j and %j', (policies, restrictions, spec, refusal) => {
    expectVerdict(() => admitGitRepo(limits(policies, restrictions), { repo: REPO, ...spec }), refusal);
  });

  test('takes the first default by name, and a restriction before a Policy', () => {
    const defaults = (name: string) => ({ gitRepo: { defaultServiceAccount: name, defaultClientSecretName: name } });
    const given = limits([{}, defaults('first'), defaults('second')], [{ defaultServiceAccount: 'restricted' }]);
    expect(admitGitRepo(given, { repo: REPO })).toMatchObject({
      serviceAccount: 'restricted',
      clientSecretName: 'first',
    });
  });

  test('is refused without its password being repeated', () => {
    const refuse = () => admitGitRepo(limits([], [patterns('^ssh:')]), { repo: 'https://me:hunter2@git.example/a' });
    expect(refuse).toThrow(/must match one of \^ssh:$/);
    expect(refuse).not.toThrow(/hunter2/);
  });

  test.each(['-', 'kube-system'])('keeps its account and namespace when a fleet.yaml sets them to %s', (value) => {
    const own = { serviceAccount: value, namespace: value };
    const written = { ...own, targetCustomizations: [{ clusterSelector: {}, ...own }] };
    const spec = specOf(written, { serviceAccount: 'a', targetNamespace: 'shop' }, () => undefined);
    expect(mergeOptions(spec, ...spec.targets)).toMatchObject({ serviceAccount: 'a', namespace: 'shop' });
  });
});

describe('a HelmOp', () => {
  const helm = { repo: 'https://charts.example', chart: 'web' };
  const repos = { helmOp: { allowedHelmRepoPatterns: ['https://charts\\.example(/.*)?'] } };
  const onTarget = (own: object) => ({ targets: [{ helm: own }] });

  test.each([
    [{ ...REQUIRED, helmOp: { defaultServiceAccount: 'a' } }, {}, undefined],
    [{ ...REQUIRED, helmOp: { defaultServiceAccount: 'a' } }, { targets: [{ serviceAccount: '-' }] }, /targets\[0\]/],
    [{ helmOp: { allowedHelmSecretNames: ['a'], defaultHelmSecretName: 'b' } }, {}, /helmSecretName is "b"/],
    [repos, {}, undefined],
    [repos, { helm: { repo: 'https://charts.example.evil.example' } }, /spec.helm.repo must match/],
    [repos, onTarget({ repo: 'https://other.example' }), /spec.targets\[0\].helm.repo must match/],
    [repos, onTarget({ chart: 'https://other.example/web.tgz' }), /spec.targets\[0\].helm.chart must match/],
    [repos, onTarget({ chart: 'https://charts.example/web.tgz' }), undefined],
    [{ helmOp: { allowedChartPatterns: ['web'] } }, onTarget({ chart: 'web-admin' }), /helm.chart must match/],
  ])('under %j with %j: %s', (policy, spec, refusal) => {
    expectVerdict(() => admitHelmOp(limits([policy]), { helm, ...spec }), refusal);
  });
});
