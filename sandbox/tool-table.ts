export interface Download {
  readonly url: string;
  /** The makers' published SHA-256 list for this release. */
  readonly checksumsUrl: string;
  /** The program's path inside the tarball; absent when the download is the program itself. */
  readonly member?: string;
}

export interface Tool {
  readonly version: string;
  readonly condaPackage: string;
  readonly versionArgs: readonly string[];
  /** Finds the version in what `versionArgs` prints. By default it is the first one. */
  readonly versionPattern?: RegExp;
  /** The versions that are good enough when found on PATH. */
  readonly usable: string;
  /** The `os/arch` pairs, in Go's spelling, that the makers publish in a form that we can unpack. */
  readonly platforms: readonly string[];
  readonly download: (version: string, os: string, arch: string) => Download;
}

const LINUX = ['linux/amd64', 'linux/arm64'];
const LINUX_AND_MAC = [...LINUX, 'darwin/amd64', 'darwin/arm64'];

function kubernetes(name: string, rest: Pick<Tool, 'condaPackage' | 'versionArgs' | 'platforms'>): Tool {
  return {
    ...rest,
    version: '1.34.3',
    usable: '^1.33',
    download: (version, os, arch) => {
      const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${name}`;
      return { url, checksumsUrl: `${url}.sha256` };
    },
  };
}

function github(repository: string, tag: string, file: string, checksums: string, member: string): Download {
  const release = `https://github.com/${repository}/releases/download/${encodeURIComponent(tag)}`;
  return { url: `${release}/${file}`, checksumsUrl: `${release}/${checksums}`, member };
}

const kubernetesServer = { condaPackage: 'kubernetes-server', versionArgs: ['--version'], platforms: LINUX };

export const TOOLS = {
  etcd: {
    version: '3.4.16',
    condaPackage: 'etcd',
    versionArgs: ['--version'],
    usable: '^3.4.16',
    platforms: LINUX,
    download: (version, os, arch) => {
      const folder = `etcd-v${version}-${os}-${arch}`;
      return github('etcd-io/etcd', `v${version}`, `${folder}.tar.gz`, 'SHA256SUMS', `${folder}/etcd`);
    },
  },
  'kube-apiserver': kubernetes('kube-apiserver', kubernetesServer),
  'kube-controller-manager': kubernetes('kube-controller-manager', kubernetesServer),
  kubectl: kubernetes('kubectl', {
    condaPackage: 'kubernetes-client',
    versionArgs: ['version', '--client'],
    platforms: LINUX_AND_MAC,
  }),
  temporal: {
    version: '1.7.0',
    condaPackage: 'temporalio-cli',
    versionArgs: ['--version'],
    // Some builds leave the CLI's own version out, and the server's is the one that matters.
    versionPattern: /Server (\d+\.\d+\.\d+)/,
    usable: '^1.31',
    platforms: LINUX_AND_MAC,
    download: (version, os, arch) => {
      const file = `temporal_cli_${version}_${os}_${arch}.tar.gz`;
      return github('temporalio/cli', `v${version}`, file, 'checksums.txt', 'temporal');
    },
  },
  helm: {
    version: '4.2.0',
    condaPackage: 'kubernetes-helm',
    versionArgs: ['version', '--short'],
    usable: '^4',
    platforms: LINUX_AND_MAC,
    download: (version, os, arch) => {
      const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
      return { url, checksumsUrl: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  },
  kustomize: {
    version: '5.8.1',
    condaPackage: 'kustomize',
    versionArgs: ['version'],
    usable: '^5.7',
    platforms: LINUX_AND_MAC,
    download: (version, os, arch) => {
      const file = `kustomize_v${version}_${os}_${arch}.tar.gz`;
      return github('kubernetes-sigs/kustomize', `kustomize/v${version}`, file, 'checksums.txt', 'kustomize');
    },
  },
} satisfies Record<string, Tool>;

export type ToolName = keyof typeof TOOLS;

export const TOOL_NAMES = Object.keys(TOOLS) as ToolName[];
