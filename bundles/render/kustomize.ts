import { join, posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import type { Manifest } from '../../api/object.js';
import { toYaml, toYamlStream } from '../../api/yaml.js';
import { withTempFolder } from '../temp-folder.js';
import { runTool, ToolError } from '../tools.js';
import { writeFiles } from '../write-files.js';
import { checkPlugins, confine, readKustomization } from './kustomize-confine.js';
import { objectsInOutput } from './manifests.js';
import { maskMessage, secretsInFiles } from './mask.js';
import type { Kustomization } from './rendered.js';

const HELM_OUTPUT = 'fleet-manifests.yaml';

/** Runs the real kustomize on the part of the bundle that the kustomization reaches. Errors start with `label`. */
export async function kustomizeBuild(
  { files, dir }: Kustomization,
  label = posix.join(dir, 'kustomization.yaml'),
): Promise<Manifest[]> {
  const { needed, pluginFolders } = confine(files, dir);
  // A kustomization can write the settings of a transformer, paths included, so those are built and checked first.
  for (const folder of pluginFolders) {
    const place = `the output of ${folder.dir}`;
    const plugins = await kustomizeBuild({ files, dir: folder.dir }, place);
    for (const path of checkPlugins(plugins, files, folder.usedIn, place)) needed.set(path, files.get(path)!);
  }
  return withTempFolder(async (root) => {
    writeFiles(root, needed);
    try {
      return objectsInOutput((await runTool('kustomize', ['build', join(root, dir)], { cwd: root })).stdout, label);
    } catch (error) {
      if (!(error instanceof ToolError) || error.exitCode === undefined) throw error;
      const cause = error.stderr.replace(/^# Warning.*\n/gm, '').replace(/^Error: /, '');
      const message = cause.replaceAll(`${root}/`, '').replaceAll(root, '.');
      throw new InputError(`${label}: ${maskMessage(message, secretsInFiles(needed))}`);
    }
  });
}

/** The kustomization with helm's output as its first resource, unless it lists that file itself. */
export function withHelmOutput({ files, dir }: Kustomization, objects: readonly Manifest[] = []): Kustomization {
  const result = new Map(files).set(posix.join(dir, HELM_OUTPUT), Buffer.from(toYamlStream(objects)));
  if (objects.length === 0) return { files: result, dir };
  const file = posix.join(dir, 'kustomization.yaml');
  const { fields } = readKustomization(files, file, true);
  const listed = [fields.resources ?? []].flat();
  if (!listed.some((entry) => posix.normalize(String(entry)) === HELM_OUTPUT)) {
    result.set(file, Buffer.from(toYaml({ ...fields, resources: [HELM_OUTPUT, ...listed] })));
  }
  return { files: result, dir };
}
