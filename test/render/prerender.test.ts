import { provePure } from '../../bundles/render/purity.js';
import { prerenderChart } from '../../delivery/helm/prerender.js';
import { ensureTools } from '../../sandbox/tools.js';
import { CHART, chartOf, chartPrinting, hook, namesOf, under, type Tree } from './bundle.js';

beforeAll(() => ensureTools(['helm']));

const isPure = async (tree: Tree) => provePure(await chartOf(tree)) !== undefined;

describe('the proof that a chart is pure', () => {
  it.each([
    '{{ .Release.Name }}-{{ $.Chart.AppVersion | default "now" | quote }}',
    '{{- /* randAlpha 5, {{ lookup }} */ -}}{{ "}} {{ now" }}{{ `uuidv4` }}',
    '{{ with .Values.a }}{{ toYaml . | nindent 2 }}{{ else with .Values.b }}{{ . }}{{ end }}',
    '{{ $top := . }}{{ range $k, $v := .Values.Release }}{{ if . }}{{ include "x" $top }}{{ end }}{{ end }}',
    '{{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}',
    '{{ define "x" }}{{ .Values.now }}{{ template "y" . }}{{ end }}',
  ])('accepts %s', async (template) => expect(await isPure(chartPrinting(template))).toBe(true));

  it.each([
    ...['randAlphaNum 8', 'uuidv4', 'now', 'genCA "a" 1', 'htpasswd "a" "b"', 'shuffle "ab"', 'getHostByName "a"'],
    ...[
      'lookup "v1" "Secret" "a" "b"',
      'tpl .Values.a .',
      '"a"|randAscii',
      'print (-1) (randInt 0 9)',
      'notYetInvented',
    ],
    ...['.Release.Revision', '$.Release.IsUpgrade', '(.Release).IsInstall', 'index . "Release" "Revision"', 'toYaml $'],
    ...['.Chart.Annotations', '.Capabilities.APIVersions', '.Capabilities.APIVersions.Has .Values.a', '.Subcharts.a'],
    '$a := . }}{{ $b := $a }}{{ toJson $b',
    '$a := 1 }}{{ $a = $ }}{{ $a',
    'with .Values.a }}{{ else }}{{ toYaml . }}{{ end',
    'include "x" (dict "top" .)',
    'include "x" (. | toYaml)',
    'include (print $) "x"',
    'define "x" }}{{ range $k, $v := . }}{{ $v }}{{ end }}{{ end',
  ])('refuses {{ %s }}', async (action) => expect(await isPure(chartPrinting(`{{ ${action} }}`))).toBe(false));

  it('looks into subcharts, and refuses what it cannot look into', async () => {
    const withSubchart = (tree: Tree) => isPure({ ...CHART, ...under('charts/db', tree) });
    expect(await withSubchart(chartPrinting('{{ .Values.a }}'))).toBe(true);
    expect(await withSubchart(chartPrinting('{{ randAlpha 8 }}'))).toBe(false);
    expect(await withSubchart({ ...CHART, 'crds/a.yaml': '' })).toBe(false);
    expect(await isPure({ ...CHART, 'charts/db-1.0.0.tgz': '' })).toBe(false);
  });
});

describe('prerendering', () => {
  const cluster = { kubeVersion: 'v1.31.2+k3s1', apiVersions: ['apps/v1'] };
  async function prerender(tree: Tree, { values = {}, options = {}, ...differences }: any = {}): Promise<any> {
    const capabilities = async () => ({ ...cluster, ...differences });
    return prerenderChart({
      rendered: await chartOf(tree, options),
      releaseName: 'shop',
      namespace: 'a',
      values,
      options,
      capabilities,
    });
  }
  const valueOf = (rendered: any) => rendered.objects[0].data.value;

  it('shares a render among clusters that differ only in what the chart does not read', async () => {
    const tree = chartPrinting('{{ .Values.a }} {{ .Capabilities.APIVersions.Has "mesh.test/v1" }}');
    const [a, b, c, d] = await Promise.all([
      prerender(tree, { values: { a: 1 } }),
      prerender(tree, { values: { a: 1 }, kubeVersion: 'v1.30.0', apiVersions: ['other.test/v1'] }),
      prerender(tree, { values: { a: 2 } }),
      prerender(tree, { values: { a: 1 }, apiVersions: ['mesh.test/v1'] }),
    ]);
    expect(a).toBe(b);
    expect([a, c, d].map(valueOf)).toEqual(['1 false', '2 false', '1 true']);
  });

  it("gives a chart the cluster's own version", async () => {
    expect(valueOf(await prerender(chartPrinting('{{ .Capabilities.KubeVersion.Version }}')))).toBe('v1.31.2+k3s1');
    await expect(prerender({ 'Chart.yaml': { ...CHART['Chart.yaml'], kubeVersion: '>=1.32.0-0' } })).rejects.toThrow(
      'kubeVersion',
    );
  });

  it('keeps test hooks for the record', async () => {
    const { objects, hooks } = await prerender({ ...chartPrinting('x'), 'templates/t.yaml': hook('t', 'test') });
    expect([namesOf(objects), hooks]).toMatchObject([['ConfigMap/out'], [{ name: 't', events: ['test'] }]]);
  });

  it.each<[string, Tree, object]>([
    ['could generate a password', chartPrinting('{{ randAlphaNum 20 }}'), {}],
    ['has a hook', { ...CHART, 'templates/h.yaml': hook('h', 'test, pre-install') }, {}],
    ['waits', chartPrinting('x'), { helm: { timeoutSeconds: 5 } }],
    [
      'asks for a built-in API that the cluster lacks',
      chartPrinting('{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}'),
      {},
    ],
  ])('leaves to helm a chart that %s', async (_, tree, options) =>
    expect(await prerender(tree, { options })).toBeUndefined(),
  );
});
