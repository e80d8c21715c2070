import { applyPatch, type Operation } from 'rfc6902';
import { InputError } from '../../api/errors.js';
import type { Manifest } from '../../api/object.js';
import { getOwn, isRecord, setOwn } from '../../api/records.js';
import { toYaml } from '../../api/yaml.js';
import { withTempFolder } from '../temp-folder.js';
import { runTool, ToolError } from '../tools.js';
import { writeFiles } from '../write-files.js';
import { readDocuments, type Located } from './manifests.js';
import { maskMessage, secretsInObjects } from './mask.js';

export interface PatchJob {
  readonly base: Located;
  readonly patch: Located;
}

/** Applies a JSON patch, a strategic merge patch or a JSON merge patch, whichever the two documents call for. */
export async function patched(job: PatchJob): Promise<unknown> {
  const { base, patch } = job;
  if (Array.isArray(patch.value)) return jsonPatch(job, patch.value);
  if (isRecord(patch.value))
    return (isStrategic(job) && (await strategicMerge(job))) || mergePatch(base.value, patch.value);
  throw new InputError(`${patch.placeOf([])}: a patch must be a map, or a list of JSON patch operations`);
}

function jsonPatch({ base, patch }: PatchJob, operations: unknown[]): unknown {
  const result = structuredClone(base.value);
  operations.forEach((operation, index) => {
    const place = patch.placeOf([index]);
    if (!isOperation(operation)) {
      throw new InputError(
        `${place}: an operation needs an op (add, remove, replace, move, copy or test), ` +
          'a path that starts with "/", and the value or from that its op takes',
      );
    }
    const fails = (step: Operation) => applyPatch(result, [step])[0] !== null;
    // Fleet lets `replace` set a key that is not there yet, and repositories rely on it.
    const mayAdd = operation.op === 'replace' && !/\/(\d+|-)$/.test(operation.path);
    if (fails(mayAdd ? { ...operation, op: 'add' } : operation)) {
      const cause = operation.op === 'test' ? 'the value differs' : 'there is no such path';
      throw new InputError(`${place}: cannot ${operation.op} ${operation.path} in ${base.placeOf([])}: ${cause}`);
    }
  });
  return result;
}

function isOperation(value: unknown): value is Operation {
  const isPointer = (path: unknown) => typeof path === 'string' && path.startsWith('/');
  if (!isRecord(value) || !isPointer(value.path)) return false;
  if (value.op === 'move' || value.op === 'copy') return isPointer(value.from);
  return value.op === 'remove' || (['add', 'replace', 'test'].includes(value.op as string) && 'value' in value);
}

/** RFC 7386. */
function mergePatch(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const result = isRecord(base) ? { ...base } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else setOwn(result, key, mergePatch(getOwn(result, key), value));
  }
  return result;
}

function isStrategic({ base: { value: base }, patch: { value: patch } }: PatchJob): boolean {
  if (!isRecord(base) || !isRecord(patch) || base.kind === 'CustomResourceDefinition' || base.kind === 'List')
    return false;
  const builtIn = /^(v1|[a-z]+\/\w+|[a-z.]+\.k8s\.io\/\w+)$/.test(String(base.apiVersion));
  return builtIn && needsMergeKeys(base, patch);
}

/** Without directives, and with no list on both sides, a strategic merge is a plain one and needs no process. */
function needsMergeKeys(base: unknown, patch: unknown): boolean {
  if (Array.isArray(patch)) return Array.isArray(base) || patch.some((item) => needsMergeKeys(undefined, item));
  if (!isRecord(patch)) return false;
  const inBase = (key: string) => (isRecord(base) ? getOwn(base, key) : undefined);
  return Object.entries(patch).some(([key, value]) => key.startsWith('$') || needsMergeKeys(inBase(key), value));
}

/**
 * Kubectl knows the merge keys of the built-in kinds; for any other this gives undefined. Kustomize would not do:
 * it moves patched items to the front of their list, and skips a port that names no protocol.
 */
function strategicMerge({ base, patch }: PatchJob): Promise<unknown> {
  return withTempFolder(async (cwd) => {
    writeFiles(cwd, Object.entries({ 'base.yaml': toYaml(base.value), 'patch.yaml': toYaml(patch.value) }));
    const args = ['patch', '--local', '--filename=base.yaml', '--patch-file=patch.yaml', '--output=yaml'];
    try {
      const { stdout } = await runTool('kubectl', [...args, '--show-managed-fields'], { cwd });
      return readDocuments(stdout, 'the output of kubectl')[0]?.value;
    } catch (error) {
      if (!(error instanceof ToolError) || error.exitCode === undefined) throw error;
      if (error.stderr.includes('strategic merge patch is not supported')) return undefined;
      const { kind } = base.value as Manifest;
      const secrets = secretsInObjects([base.value, { ...(patch.value as object), kind }]);
      const cause = maskMessage(error.stderr.replace(/^error: /, ''), secrets);
      throw new InputError(`${patch.placeOf([])}: cannot patch ${base.placeOf([])}: ${cause}`);
    }
  });
}
