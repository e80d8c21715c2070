import * as z from 'zod';
import { getOwn } from '../../api/records.js';
import { parseYaml } from '../../api/yaml.js';

const releaseSchema = z.object({
  version: z.coerce.string(),
  urls: z.array(z.string()).nullish(),
  digest: z.string().nullish().catch(undefined),
});
export type ChartRelease = z.infer<typeof releaseSchema>;

const indexSchema = z.object({ entries: z.record(z.string(), z.unknown()).nullable() });

/** One chart's releases in a repository's `index.yaml`. */
export function releasesIn(index: string, chart: string, file: string): ChartRelease[] {
  const parsed = indexSchema.safeParse(parseYaml(sectionOf(index, chart) ?? index, file, { largeIntegers: 'round' }));
  const releases = parsed.success && z.array(releaseSchema).safeParse(getOwn(parsed.data.entries ?? {}, chart) ?? []);
  if (!releases || !releases.success) throw new Error(`${file} is not a chart repository's index. Check helm.repo`);
  return releases.data;
}

/**
 * Public indexes run to tens of megabytes, which would take the parser many seconds. In the block style that every
 * tool writes, one chart's section can be cut out by its indentation. Undefined for any other layout.
 */
function sectionOf(index: string, chart: string): string | undefined {
  const head = /^entries: *\r?\n( +)[^\s#]/m.exec(index);
  if (!head) return undefined;
  const indent = head[1] ?? '';
  const keys = new RegExp(`^(?:${indent}["']?([^\\s"'#-][^\\s"']*)["']?:|\\w)`, 'gm');
  keys.lastIndex = head.index + 'entries:'.length;
  let start: number | undefined;
  let end = index.length;
  for (const key of index.matchAll(keys)) {
    if (start !== undefined || key[1] === undefined) {
      end = key.index;
      break;
    }
    if (key[1] === chart) start = key.index;
  }
  const section = start === undefined ? '' : index.slice(start, end);
  // An alias may stand for something in another chart's section.
  return /^[ -]*(?:\S+: )?\*\w+\r?$/m.test(section) ? undefined : `entries:\n${section}`;
}
