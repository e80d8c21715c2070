import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { DeploymentOptions } from '../../api/options.js';
import { toYaml } from '../../api/yaml.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { prepareRender } from '../../bundles/render/prepare.js';
import type { RenderedChart } from '../../bundles/render/rendered.js';
import { writeFiles } from '../../bundles/write-files.js';

/** Files as text, or as data to write as YAML. */
export type Tree = Record<string, unknown>;

export const textOf = (content: unknown) => (typeof content === 'string' ? content : toYaml(content));

export const under = (folder: string, tree: Tree): Tree =>
  Object.fromEntries(Object.entries(tree).map(([name, content]) => [`${folder}/${name}`, content]));

export function writeTree(folder: string, tree: Tree): void {
  writeFiles(
    folder,
    Object.entries(tree).map(([name, content]) => [name, textOf(content)] as const),
  );
}

export function readTree(folder: string): Tree {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

export function requestFor(tree: Tree, options: DeploymentOptions = {}, name = 'shop') {
  const resources = Object.entries(tree).map(([name, content]) => ({ name, content: textOf(content) }));
  return { name, resources, options };
}

export async function render(
  tree: Tree,
  options?: DeploymentOptions,
): Promise<Record<'objects' | 'hooks' | 'warnings', any>> {
  return renderOffline(requestFor(tree, options));
}

export async function chartOf(tree: Tree, options?: DeploymentOptions, name?: string) {
  return (await prepareRender(requestFor(tree, options, name))) as RenderedChart;
}

export const namesOf = (objects: readonly any[]) => objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

export function configMap(name: string, data: object = { a: '1' }, metadata: object = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export const hook = (name: string, events: string, data?: object) =>
  configMap(name, data, { annotations: { 'helm.sh/hook': events } });

export function deployment(name: string, containers: object[] = [{ name: 'app', image: 'app:1' }]) {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  };
}

export const CHART = { 'Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' } };

/** A chart with one ConfigMap, whose `data.value` is what `template` gives. */
export function chartPrinting(template: string): Tree {
  const text = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: out\ndata:\n  value: |-\n    ${template}\n`;
  return { ...CHART, 'templates/out.yaml': text };
}
