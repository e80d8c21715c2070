import { applyPatch, type Operation } from 'rfc6902';
import { InputError } from '../../api/errors.js';
import type { Manifest } from '../../api/object.js';
import { getOwn, isRecord, setOwn } from '../../api/records.js';
import { toYaml, toYamlStream } from '../../api/yaml.js';
import { kustomizeBuild } from './kustomize.js';
import type { Located } from './manifests.js';

export interface PatchJob {
  readonly base: Located;
  readonly patch: Located;
}

/** The patched value for each job; undefined where the patch deletes the whole object. */
export async function applyPatches(jobs: readonly PatchJob[]): Promise<unknown[]> {
  const strategic = jobs.filter(isStrategic);
  const merged = await strategicMerge(strategic);
  return jobs.map((job) => {
    if (merged.has(job)) return merged.get(job);
    if (Array.isArray(job.patch.value)) return jsonPatch(job, job.patch.value);
    if (isRecord(job.patch.value)) return mergePatch(job.base.value, job.patch.value);
    throw new InputError(`${job.patch.placeOf([])}: a patch must be a map, or a list of JSON patch operations`);
  });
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

/** Kustomize knows Kubernetes' merge keys. One run serves all jobs, each under a name of its own. */
async function strategicMerge(jobs: readonly PatchJob[]): Promise<Map<PatchJob, unknown>> {
  if (jobs.length === 0) return new Map();
  const disguised = (side: keyof PatchJob) =>
    jobs.map((job, index) => {
      const { apiVersion, kind } = job.base.value as Manifest;
      const { metadata, ...rest } = job[side].value as Partial<Manifest>;
      // Kustomize acts on some annotations and rewrites others, so they go around it.
      const { name: _name, namespace: _namespace, annotations: _annotations, ...others } = metadata ?? { name: '' };
      return { ...rest, apiVersion, kind, metadata: { ...others, name: `object-${index}` } };
    });
  const files = new Map([
    ['kustomization.yaml', Buffer.from(toYaml({ resources: ['base.yaml'], patches: [{ path: 'patch.yaml' }] }))],
    ['base.yaml', Buffer.from(toYamlStream(disguised('base')))],
    ['patch.yaml', Buffer.from(toYamlStream(disguised('patch')))],
  ]);
  const label = jobs.map(({ patch }) => patch.placeOf([])).join(', ');
  const merged = new Map((await kustomizeBuild({ files, dir: '.' }, label)).map((one) => [one.metadata.name, one]));

  return new Map(
    jobs.map((job, index) => {
      const object = merged.get(`object-${index}`);
      if (!object) return [job, undefined];
      const { apiVersion, kind, metadata } = mergePatch(job.base.value, job.patch.value) as Partial<Manifest>;
      const { name, namespace, annotations } = metadata ?? {};
      const around = { name, ...(namespace && { namespace }), ...(annotations && { annotations }) };
      return [job, { ...object, apiVersion, kind, metadata: { ...object.metadata, ...around } }];
    }),
  );
}
