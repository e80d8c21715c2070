import { join } from 'node:path';
import { packagePath } from '../../../api/package.js';
import { fairlead, quoted, type Step } from '../demo.js';

const STYLES = ['raw', 'kustomize', 'helm', 'helm-kustomize'];

export const examples: Step = {
  title: 'Deploying one example of each style',
  run: (sandbox) => fairlead(sandbox, ['apply', 'demo', ...STYLES, '--wait'], packagePath('examples')),
  suggestions(sandbox) {
    const onDev = `kubectl --kubeconfig ${quoted(join(sandbox.folder, 'dev.kubeconfig'))}`;
    return [
      {
        what: 'Edit raw/settings.yaml, and roll the change out',
        commands: [`cd ${quoted(packagePath('examples'))}`, 'fairlead apply demo raw --wait'],
      },
      {
        what: 'Change an object by hand, and see it reported as drift',
        commands: [`${onDev} -n storefront set image deployment/storefront web=nginx:1.26`, 'fairlead status demo-raw'],
      },
      {
        what: 'Move a cluster to production, and watch its Bundles follow',
        commands: ['kubectl label clusters.fleet.cattle.io dev env=prod --overwrite', 'fairlead status --watch'],
      },
    ];
  },
};
