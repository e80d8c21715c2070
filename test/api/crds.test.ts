import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { crds } from '../../api/crds.js';
import { startSandbox } from '../support/sandbox.js';

const schemaOf = (crd: any) => crd.spec.versions[0].schema.openAPIV3Schema;

/** The paths of `theirs` that `ours` would drop or refuse. */
function lostFields(theirs: any, ours: any, path: string): string[] {
  if (!ours) return [path];
  if (ours['x-kubernetes-preserve-unknown-fields']) return theirs.type === 'object' ? [] : [`${path} (type)`];
  if (theirs['x-kubernetes-preserve-unknown-fields'] || theirs.type !== ours.type) return [`${path} (type)`];
  const added = (ours.required ?? []).filter((field: string) => !theirs.required?.includes(field));
  return [
    ...added.map((field: string) => `${path}.${field} (required)`),
    ...(theirs.items ? lostFields(theirs.items, ours.items, `${path}[]`) : []),
    ...(theirs.additionalProperties
      ? lostFields(theirs.additionalProperties, ours.additionalProperties, `${path}.*`)
      : []),
    ...Object.entries(theirs.properties ?? {}).flatMap(([field, schema]) =>
      lostFields(schema, ours.properties?.[field], `${path}.${field}`),
    ),
  ];
}

function pathsWith(schema: any, keyword: string, path: string): string[] {
  return [
    ...(keyword in schema ? [path] : []),
    ...(schema.items ? pathsWith(schema.items, keyword, path) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([field, child]) =>
      pathsWith(child, keyword, `${path}.${field}`),
    ),
  ];
}

const data = process.env.FAIRLEAD_TEST_DATA;

(data ? test : test.skip)("no field of Fleet's CRDs is pruned, retyped or newly required", () => {
  const theirs = parseAllDocuments(readFileSync(join(data!, 'fleet-crds.yaml'), 'utf8')).flatMap(
    (doc) => doc.toJS() ?? [],
  );
  const ours = new Map(crds().map((crd) => [crd.metadata.name, crd as any]));
  expect(theirs.length).toBeGreaterThanOrEqual(14);
  for (const crd of theirs) {
    const own = ours.get(crd.metadata.name);
    expect(own?.spec).toMatchObject({ names: crd.spec.names, scope: crd.spec.scope });
    expect(lostFields(schemaOf(crd), schemaOf(own), crd.spec.names.kind)).toEqual([]);
  }
});

test("no field that goes into a hash has a default in Fleet's kinds", () => {
  const defaults = crds()
    .filter((crd: any) => crd.spec.group === 'fleet.cattle.io')
    .flatMap((crd: any) => pathsWith(schemaOf(crd), 'default', crd.spec.names.kind));
  expect(defaults).toEqual(['Bundle.spec.targetCustomizationMode', 'HelmOp.spec.targetCustomizationMode']);
});

describe('on a real API server', () => {
  let sandbox: Awaited<ReturnType<typeof startSandbox>>;
  beforeAll(async () => void (sandbox = await startSandbox()));
  afterAll(() => sandbox?.stop());

  const metadata = (name: string) => ({ name, namespace: 'default' });

  test('a Bundle keeps free-form values, numbers or percentages, and the extensions', async () => {
    const spec = {
      resyncPeriod: '1h30m',
      helm: { values: { nested: { list: [1, { a: null }], off: null } } },
      rolloutStrategy: {
        maxUnavailable: '10%',
        onFailure: 'Rollback' as const,
        progressDeadline: '5m',
        partitions: [{ clusterGroup: 'canary', maxUnavailable: 1, soak: '10m', requireApproval: true }],
      },
    };
    const created = await sandbox.hub.client.create(
      BUNDLE,
      { metadata: metadata('kept'), spec },
      { fieldValidation: 'Strict' },
    );
    expect(created.spec).toEqual({ ...spec, targetCustomizationMode: 'FirstMatch' });
  });

  test('a key left without a value counts as absent', async () => {
    const spec: any = { dependsOn: null, targets: [{ clusterName: 'a', clusterSelector: null }] };
    const created = await sandbox.hub.client.create(BUNDLE, { metadata: metadata('nulls'), spec });
    expect(created.spec).toEqual({ targets: [{ clusterName: 'a' }], targetCustomizationMode: 'FirstMatch' });
  });

  test('a duration in days is refused by field name', async () => {
    const bundle = { metadata: metadata('days'), spec: { resyncPeriod: '1d' } };
    await expect(sandbox.hub.client.create(BUNDLE, bundle)).rejects.toThrow('spec.resyncPeriod');
  });

  test('two field managers each keep their own condition', async () => {
    const { client } = sandbox.hub;
    await client.create(CLUSTER, { metadata: metadata('shared') });
    const applyCondition = (type: string) =>
      client.apply(
        CLUSTER,
        { metadata: metadata('shared'), status: { conditions: [{ type, status: 'True' }] } },
        { subresource: 'status', fieldManager: type },
      );
    await applyCondition('Audited');
    const { status } = await applyCondition('Ready');
    expect(status?.conditions?.map(({ type }) => type)).toEqual(['Audited', 'Ready']);
  });
});
