import { parseAllDocuments } from 'yaml';
import { CRD } from '../api/core.js';
import type { Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { runCli } from './fairlead.js';

export async function ownCrds(): Promise<Manifest[]> {
  const { exitCode, stdout, stderr } = await runCli(['crds']);
  if (exitCode !== 0) throw new Error(`fairlead crds failed: ${stderr}`);
  return parseAllDocuments(stdout).flatMap((document) => (document.toJS() as Manifest | null) ?? []);
}

/** Returns the paths at which the new kinds will be served. */
export function applyCrds(client: KubeClient, crds: readonly Manifest[]): Promise<string[]> {
  return Promise.all(
    crds.map(async (crd) => {
      await client.apply(CRD, crd, { metadataOnly: true, force: true });
      const spec = crd.spec as { group: string; names: { plural: string }; versions: { name: string }[] };
      return `/apis/${spec.group}/${spec.versions[0]?.name}/${spec.names.plural}`;
    }),
  );
}
