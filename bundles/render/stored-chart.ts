import { posix } from 'node:path';
import type { Manifest } from '../../api/object.js';
import { isRecord } from '../../api/records.js';
import { parseDocuments, toYaml } from '../../api/yaml.js';
import type { RenderedChart, StoredChart, StoredHook } from './rendered.js';

/** The chart as helm would put it in a release record. Helm leaves subcharts out too. */
export function storedChart({ files }: RenderedChart): StoredChart {
  const stored = [...files]
    .filter(([name]) => !/^(charts\/|(values\.yaml|values\.schema\.json|Chart\.lock)$)/.test(name))
    .map(([name, bytes]) => ({ name, data: bytes.toString('base64') }));
  const isTemplate = ({ name }: { name: string }) => name.startsWith('templates/');
  const defaults = parseDocuments(files.get('values.yaml')?.toString() ?? '', 'values.yaml', {
    largeIntegers: 'round',
  });
  return {
    templates: stored.filter(isTemplate),
    files: stored.filter((file) => !isTemplate(file)),
    values: Object.assign({}, ...defaults.map(({ value }) => value).filter(isRecord)) as Record<string, unknown>,
    schema: files.get('values.schema.json')?.toString('base64'),
  };
}

function listedIn({ metadata }: Manifest, annotation: string): string[] {
  return metadata.annotations?.[annotation]?.split(',').map((word) => word.trim().toLowerCase()) ?? [];
}

/** Whether the object is a hook that runs by itself. A test hook waits for `helm test`. */
export function isLifecycleHook(object: Manifest): boolean {
  return listedIn(object, 'helm.sh/hook').some((event) => event !== 'test' && event !== 'test-success');
}

export function storedTestHook(hook: Manifest, chartName: string): StoredHook {
  return {
    name: hook.metadata.name,
    kind: hook.kind,
    path: posix.join(chartName, 'templates', 'tests'),
    manifest: toYaml(hook),
    events: ['test'],
    weight: Math.trunc(Number(listedIn(hook, 'helm.sh/hook-weight')[0])) || 0,
    delete_policies: listedIn(hook, 'helm.sh/hook-delete-policy'),
  };
}
