import { readFileSync } from 'node:fs';
import { crds } from '../../api/crds.js';
import { packagePath } from '../../api/package.js';
import { fleetJsonSchema } from '../../bundles/scan/fleet-yaml.js';

const OPENED = ['spec', 'status', 'helm', 'rolloutStrategy', 'correctDrift', 'gitRepo', 'helmOp'];

const fieldsOf = ({ properties = {} }: any): string[] =>
  Object.entries(properties).flatMap(([name, schema]) => (OPENED.includes(name) ? fieldsOf(schema) : [name]));

test('the page of Fleet fields names every field of every kind, and of fleet.yaml', () => {
  const page = readFileSync(packagePath('docs', 'fleet-fields.md'), 'utf8');
  const named = new Set([
    'apiVersion',
    'kind',
    'metadata',
    ...page.match(/`[^`]+`/g).flatMap((code) => code.match(/\w+/g)),
  ]);
  const kinds = (crds() as any[]).filter(({ spec }) => spec.group === 'fleet.cattle.io');
  const fields = [fleetJsonSchema(), ...kinds.map(({ spec }) => spec.versions[0].schema.openAPIV3Schema)].flatMap(
    fieldsOf,
  );
  expect(fields).toContain('helmRepoURLRegex');
  expect(fields.filter((field) => !named.has(field))).toEqual([]);
});
