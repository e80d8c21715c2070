import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Manifest } from '../../api/object.js';
import { toYaml, toYamlStream } from '../../api/yaml.js';
import { withTempFolder } from '../temp-folder.js';
import { runTool, ToolError, type ToolOptions, type ToolOutput } from '../tools.js';
import { writeFiles } from '../write-files.js';
import { helmFailure } from './helm-errors.js';
import { kustomizeBuild, withHelmOutput } from './kustomize.js';
import { objectsInOutput } from './manifests.js';
import { secretsInObjects, secretsInValues } from './mask.js';
import type { RenderedChart } from './rendered.js';
import { stampAll } from './stamp.js';

/** A chart, and what it is rendered with. */
export interface ChartInput {
  readonly rendered: RenderedChart;
  readonly releaseName: string;
  readonly namespace: string;
  readonly values?: Readonly<Record<string, unknown>>;
  /** Added to those in `Chart.yaml`. */
  readonly annotations?: Readonly<Record<string, string>>;
}

export interface HelmRun extends Pick<ToolOptions, 'signal' | 'timeoutMs' | 'remote'> {
  readonly verb: 'template' | 'upgrade';
  readonly flags: readonly string[];
  /** Written to helm's working folder, for `flags` to name. */
  readonly files?: Readonly<Record<string, string>>;
  /** Sees the final objects, hooks included, before helm does. A rejection stops helm and is passed on. */
  readonly inspect?: (objects: readonly Manifest[]) => Promise<void> | void;
}

const TEMPLATE_ANNOTATION = 'postrenderer.helm.sh/postrender-filename';

/**
 * The post-renderer only relays, since a second Node process would cost more than helm itself. It inherits
 * descriptor 3, sends the manifests there with a NUL after them, and waits for a line. The answer comes through a
 * file that is whole by then: if we died while streaming it, helm would prune whatever had not arrived.
 */
const PLUGIN = toYaml({
  apiVersion: 'v1',
  type: 'postrenderer/v1',
  name: 'fairlead',
  version: '1.0.0',
  runtime: 'subprocess',
  runtimeConfig: {
    platformCommand: [
      { command: '/bin/sh', args: ['-c', "cat >&3 && printf '\\000' >&3 && read _ <&3 && exec cat final.yaml"] },
    ],
  },
});

/** Stages the chart in a private folder and runs helm on it. Failures are classed, and their messages masked. */
export function runHelm(input: ChartInput, run: HelmRun): Promise<ToolOutput> {
  const { rendered, releaseName, namespace, values = {} } = input;
  return withTempFolder(async (cwd) => {
    const metadata = { ...rendered.metadata, annotations: { ...rendered.metadata.annotations, ...input.annotations } };
    writeFiles(join(cwd, 'chart'), [...rendered.files, ['Chart.yaml', toYaml(metadata)]]);
    const own = { 'values.yaml': toYaml(values), 'plugins/fairlead/plugin.yaml': PLUGIN };
    writeFiles(cwd, Object.entries({ ...run.files, ...own }));

    let objects = rendered.plainObjects;
    let vetoed: { error: unknown } | undefined;
    let answered: Promise<unknown> | undefined;
    async function answer(text: string): Promise<void> {
      objects = await postRender(rendered, objectsInOutput(text, 'helm'));
      await run.inspect?.(objects.map(withoutTemplateName));
      // `helm template` would only print them back to us. Output that is quite empty counts as a failure.
      writeFileSync(join(cwd, 'final.yaml'), (run.verb === 'upgrade' && toYamlStream(objects)) || '---\n');
    }
    const channel = (socket: Duplex) =>
      onMessage(socket, (text) => {
        answered = answer(text).then(
          () => socket.end('\n'),
          (error: unknown) => ((vetoed = { error }), socket.end()),
        );
      });

    const common = [`--namespace=${namespace}`, '--values=values.yaml', '--post-renderer=fairlead'];
    const { signal, timeoutMs, remote } = run;
    const options = { cwd, env: { HELM_PLUGINS: join(cwd, 'plugins') }, channel, signal, timeoutMs, remote };
    try {
      return await runTool('helm', [run.verb, ...common, ...run.flags, '--', releaseName, './chart'], options);
    } catch (error) {
      // The caller's check may still be writing to the cluster, and must not outlast this call.
      await answered;
      signal?.throwIfAborted();
      if (vetoed) throw vetoed.error;
      if (!(error instanceof ToolError) || error.exitCode === undefined) throw error;
      const secrets = [...secretsInValues(values, [releaseName, namespace]), ...secretsInObjects(objects)];
      throw helmFailure(error.stderr, secrets, run.verb === 'template');
    }
  });
}

function onMessage(socket: Duplex, receive: (text: string) => void): void {
  const chunks: Buffer[] = [];
  // A helm that has died resets the socket, and its exit tells why.
  socket.on('error', () => undefined);
  socket.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if (chunk.at(-1) === 0) receive(Buffer.concat(chunks).subarray(0, -1).toString());
  });
}

/** From what the templates gave to what is deployed. */
export async function postRender(
  { kustomization, plainObjects, stamp }: RenderedChart,
  templated: Manifest[],
): Promise<Manifest[]> {
  const objects = kustomization ? await kustomizeBuild(withHelmOutput(kustomization, templated)) : templated;
  return stampAll([...objects, ...plainObjects], stamp);
}

/** Helm notes on each object which template made it, and takes the note off again after post-rendering. */
function withoutTemplateName(object: Manifest): Manifest {
  const { [TEMPLATE_ANNOTATION]: _, ...annotations } = object.metadata.annotations ?? {};
  return { ...object, metadata: { ...object.metadata, annotations } };
}
