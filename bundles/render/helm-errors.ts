import { InputError } from '../../api/errors.js';
import { maskMessage } from './mask.js';

/** Helm failed for a reason that may pass, such as a timeout, a missing right or a webhook that is down. */
export class HelmError extends Error {
  override readonly name = 'HelmError';
}

/** Helm gives one exit code for every failure, so only its words tell them apart. A test holds them to the binary. */
const FINAL = new RegExp(
  [
    // The chart and its values
    'parse error at|execution error at|template: \\S+:\\d+|error merging manifests|YAML parse error|executing "',
    "don't meet the specifications|chart requires kubeVersion|validation: chart\\.|missing in charts/|not installable",
    'cannot load \\S+\\.yaml|larger than the maximum|release name',
    // The objects
    'field not declared in schema|failed to create typed patch object|strict decoding error|error validating data',
    ' is invalid: |cannot be handled as a|illegal base64 data|Request entity too large',
    // Each further attempt would put the same broken release on the cluster for a while.
    'due to rollback-on-failure being set',
  ].join('|'),
);

/** A template can fail on a `lookup`, which is the cluster's doing. */
const PASSING = /error calling lookup/;

/** An `InputError` when the same input is bound to fail again, which offline it always is. */
export function helmFailure(stderr: string, secrets: readonly string[], offline = false): InputError | HelmError {
  const cause = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: (UPGRADE FAILED: |INSTALLATION FAILED: )?|Use --debug flag.*/gm, '');
  const message = `helm: ${maskMessage(cause, secrets)}`;
  return offline || (FINAL.test(cause) && !PASSING.test(cause)) ? new InputError(message) : new HelmError(message);
}
