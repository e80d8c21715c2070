import * as z from 'zod';
import { InputError } from '../../../api/errors.js';
import type { Manifest } from '../../../api/object.js';
import { isRecord } from '../../../api/records.js';
import { parseYaml } from '../../../api/yaml.js';
import { fail, TemplateError } from '../../../planning/template/value.js';
import { mergeValues } from '../../../planning/values.js';
import { objectsInOutput } from '../manifests.js';
import { provePure } from '../purity.js';
import type { ChartInput } from '../run-helm.js';
import { runTemplates } from './engine.js';

const word = z.string().regex(/^\w[-\w.+]*$/);
const texts = z.array(z.string());

/** A `Chart.yaml` that helm is sure to accept as it is, with no dependencies and no `kubeVersion`. */
const simpleMetadata = z
  .strictObject({
    appVersion: word,
    type: z.literal('application'),
    description: z.string(),
    home: z.string(),
    icon: z.string(),
    keywords: texts,
    sources: texts,
    maintainers: z.array(z.record(z.enum(['name', 'email', 'url']), z.string().optional())),
    annotations: z.record(z.string(), z.string()),
  })
  .partial()
  .extend({
    apiVersion: z.enum(['v1', 'v2']),
    name: word,
    version: z.string().regex(/^v?\d{1,9}\.\d{1,9}\.\d{1,9}(-[a-z][-a-z\d]*(\.[1-9]\d*)?)?(\+[-a-z\d]+)?$/),
  });

const RELEASE_NAME = /^[a-z\d]([-a-z\d]{0,51}[a-z\d])?$/;
/** Subcharts, a schema to check, and what helm's loader skips or reads specially. */
const FOR_HELM = /^(charts\/|values\.schema\.json$|(Chart|requirements)\.lock$|templates\/(.*\/)?\.)/;
const SEPARATOR = /(?:^|\n)---/;
const BLOCK_SCALAR = /[|>][-+\d]*[ \t]*(#.*)?$/m;

/**
 * Renders a simple chart in this process, which costs a small part of a run of helm. Undefined when the result might
 * not be helm's, and for a chart that fails: helm then renders it, or says what is wrong.
 */
export function interpretChart({ rendered, releaseName, namespace, values = {} }: ChartInput): Manifest[] | undefined {
  const { files } = rendered;
  const metadata = simpleMetadata.safeParse(rendered.metadata).data;
  if (!metadata || !RELEASE_NAME.test(releaseName) || [...files.keys()].some((name) => FOR_HELM.test(name)))
    return undefined;
  if (!provePure(rendered)) return undefined;
  try {
    const defaults = parseYaml(files.get('values.yaml')?.toString() ?? '', 'values.yaml') ?? {};
    // What a null does to the defaults has changed between releases of Helm 4.
    if (!isRecord(defaults) || holdsNull([defaults, values])) return undefined;
    const sources = [...files]
      .filter(([name]) => name.startsWith('templates/'))
      .map(([name, bytes]) => [`${metadata.name}/${name}`, bytes.toString()] as const);
    const outputs = runTemplates(new Map(sources), `${metadata.name}/templates`, {
      Values: mergeValues(defaults, values),
      Release: { Name: releaseName, Namespace: namespace, Service: 'Helm' },
      Chart: { Name: metadata.name, Version: metadata.version, AppVersion: metadata.appVersion ?? '' },
    });
    return outputs.flatMap((output) => output.trimStart().split(SEPARATOR).flatMap(objectsInDocument));
  } catch (error) {
    if (error instanceof TemplateError || error instanceof InputError) return undefined;
    throw error;
  }
}

function holdsNull(value: unknown): boolean {
  return value == null || (typeof value === 'object' && Object.values(value).some(holdsNull));
}

/** Releases of Helm 4 also differ in the white space that they keep after a document, which a block of text may hold. */
function objectsInDocument(document: string): Manifest[] {
  const text = document.trim();
  if (BLOCK_SCALAR.test(text)) {
    // A comment that is added at the end turns up in a value only if a block is still open there.
    const keepsNewline = JSON.stringify(parseYaml(`${text} #end`, 'helm')).includes(' #end\\n');
    if (keepsNewline || /[|>]\d?\+/.test(text) || /[ \t]/.test(document.slice(document.trimEnd().length)))
      fail('the end of the document may be part of a value');
  }
  return objectsInOutput(text, 'helm');
}
