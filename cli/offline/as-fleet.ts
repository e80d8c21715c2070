import { renderOffline, type OfflineRender } from '../../bundles/render/offline.js';
import type { RenderRequest } from '../../bundles/render/rendered.js';
import { setIdOf } from '../../bundles/render/stamp.js';

export const KUBE_VERSION_FLAG = [
  '--kube-version <version>',
  'the Kubernetes version that charts see',
  '1.25.0',
] as const;

/** Renders with the set ID that Fleet's own CLI prints, so that output which a repository has recorded still matches. */
export async function renderAsFleet(request: RenderRequest, kubeVersion: string): Promise<OfflineRender> {
  const result = await renderOffline({ ...request, setId: setIdOf(request.name, '', '') }, { kubeVersion });
  for (const warning of result.warnings) console.error(`warning: ${warning}`);
  return result;
}
