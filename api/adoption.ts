import type { BundleDeployment } from './bundle-deployment.js';
import { sha256 } from './digest.js';
import { goJson } from './go-json.js';
import type { KubeObject } from './object.js';

/** What `fairlead takeover` leaves, so that what Fleet deployed is not deployed again. Any real change outdates it. */
export const ADOPTED = 'fairlead.dev/adopted';

/** An ID of ours that starts with the colon fits any Content: a HelmOp's chart is named by its options alone. */
export function deploymentMark(fleetID: string, ourID: string): string {
  return `${fleetID}=${ourID}`;
}

/** Whether a BundleDeployment's live ID is Fleet's name for our `id`. */
export function standsFor({ metadata, spec }: BundleDeployment, id: string): boolean {
  const [fleetID, ourID] = metadata.annotations?.[ADOPTED]?.split('=') ?? [];
  return !!ourID && fleetID === spec?.deploymentID && (ourID.startsWith(':') ? id.endsWith(ourID) : id === ourID);
}

/** `head` is the commit or chart version that Fleet had built a GitRepo's or HelmOp's Bundles from. */
export function sourceMark({ metadata }: KubeObject, bundles: readonly KubeObject[], head: string): string {
  const names = bundles.map((bundle) => bundle.metadata.name).sort();
  return `${sha256(goJson([metadata.uid, metadata.generation, metadata.labels ?? {}, names])).slice(0, 16)}=${head}`;
}

/** That commit or version, for as long as the source is unedited and has the same Bundles. */
export function adoptedHead(source: KubeObject, bundles: readonly KubeObject[]): string | undefined {
  const mark = source.metadata.annotations?.[ADOPTED];
  const head = mark?.split('=')[1];
  return head && mark === sourceMark(source, bundles, head) ? head : undefined;
}
