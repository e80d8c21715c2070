import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toYaml } from '../../api/yaml.js';
import { scanBundles, type ScanRequest } from '../../bundles/scan/scan.js';
import { writeFiles } from '../../bundles/write-files.js';

export const scratch = mkdtempSync(join(tmpdir(), 'scan-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** Contents by path. An object is saved as YAML. */
export type Tree = Record<string, string | Buffer | object>;

export const contentsOf = (tree: Tree) =>
  Object.entries(tree).map(
    ([name, content]) =>
      [name, typeof content === 'string' || Buffer.isBuffer(content) ? content : toYaml(content)] as const,
  );

export function folderOf(tree: Tree): string {
  const root = mkdtempSync(join(scratch, 'tree-'));
  writeFiles(root, contentsOf(tree));
  return root;
}

export const configMap = (name: string, data: object = {}) =>
  toYaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });

export async function scan(tree: Tree | string, request: Partial<ScanRequest> = {}) {
  const root = typeof tree === 'string' ? tree : folderOf(tree);
  const { bundles, warnings } = await scanBundles({ root, name: 'shop', ...request });
  const [first] = bundles.map(({ bundle }) => bundle) as any[];
  return {
    bundles,
    warnings,
    first,
    names: bundles.map(({ bundle }) => bundle.metadata.name),
    files: (first.spec.resources ?? []).map(({ name }: any) => name) as string[],
  };
}
