import { gunzipSync, gzipSync } from 'node:zlib';
import { CLUSTER_POLICY, POLICY_KEY, type ClusterPolicy, type ClusterReport } from '../../api/cluster-policy.js';
import { CONFIG_MAP } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { ownerReference } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { ownerOf } from '../../planning/policy/intent.js';

/** A report, and the assignment that it answers. */
export interface Filed {
  readonly basis: string;
  readonly report: ClusterReport;
}

/** Small enough for a ConfigMap even if it does not compress. */
const PAGE_BYTES = 900_000;
const MAX_INFLATED_BYTES = 16 * 2 ** 20;
const KEY = 'reports.jsonl.gz';

/**
 * The last report on every cluster of a policy, in as many ConfigMaps as that takes. Status has room for only a few.
 * They serve `explain`, and let a new worker start from what the last one knew. No write to a cluster depends on them.
 */
export class Archive {
  /** What each page is known to hold, by name. */
  private readonly digests = new Map<string, string>();
  private readonly hash: string;

  constructor(
    private readonly client: KubeClient,
    private readonly policy: ClusterPolicy,
  ) {
    this.hash = ownerOf(policy.metadata).hash;
  }

  /** By cluster name. */
  async load(): Promise<Map<string, Filed>> {
    const { namespace, uid } = this.policy.metadata;
    const pages = await this.client.list(CONFIG_MAP, { namespace, labelSelector: `${POLICY_KEY.owner}=${this.hash}` });
    const filed = new Map<string, Filed>();
    for (const { metadata, binaryData } of pages) {
      this.digests.set(metadata.name, '');
      if (metadata.ownerReferences?.[0]?.uid !== uid) continue;
      try {
        const packed = Buffer.from(binaryData?.[KEY] ?? '', 'base64');
        const text = gunzipSync(packed, { maxOutputLength: MAX_INFLATED_BYTES }).toString();
        for (const entry of text.split('\n').map((line) => JSON.parse(line) as Filed))
          filed.set(entry.report.name, entry);
        this.digests.set(metadata.name, sha256(text));
      } catch {
        // A damaged page is replaced by the next save.
      }
    }
    return filed;
  }

  /** Writes the pages that differ, and deletes those left over. */
  async save(filed: readonly Filed[], signal: AbortSignal): Promise<void> {
    const { namespace } = this.policy.metadata;
    const pages = new Map(
      paginate(filed).map((text, index) => [`fairlead-policy-${this.hash}-reports-${index}`, text]),
    );
    const labels = { [POLICY_KEY.owner]: this.hash };
    const ownerReferences = [ownerReference(CLUSTER_POLICY, this.policy)];
    for (const [name, text] of pages) {
      const digest = sha256(text);
      if (this.digests.get(name) === digest) continue;
      const binaryData = { [KEY]: gzipSync(text).toString('base64') };
      const page = { metadata: { namespace, name, labels, ownerReferences }, binaryData };
      await this.client.apply(CONFIG_MAP, page, { force: true, metadataOnly: true, signal });
      this.digests.set(name, digest);
    }
    for (const name of this.digests.keys()) {
      if (pages.has(name)) continue;
      await this.client.delete(CONFIG_MAP, { namespace, name }, { signal });
      this.digests.delete(name);
    }
  }
}

function paginate(filed: readonly Filed[]): string[] {
  const pages: string[][] = [];
  let bytes = Infinity;
  for (const line of filed.map((entry) => JSON.stringify(entry))) {
    bytes += line.length;
    if (bytes > PAGE_BYTES) {
      pages.push([]);
      bytes = line.length;
    }
    pages.at(-1)?.push(line);
  }
  return pages.map((lines) => lines.join('\n'));
}
