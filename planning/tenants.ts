import type { BundleSpec } from '../api/bundle.js';
import type { ClusterPolicySpec } from '../api/cluster-policy.js';
import { InputError } from '../api/errors.js';
import type { LabelSelector } from '../api/fields.js';
import type { GitRepoSpec } from '../api/git-repo.js';
import { goJson } from '../api/go-json.js';
import type { HelmOpSpec } from '../api/helm-op.js';
import { LABEL } from '../api/keys.js';
import type { Labels } from '../api/object.js';
import type { DeploymentOptions } from '../api/options.js';
import { byName } from '../api/order.js';
import type { GitRepoRestriction, Policy } from '../api/tenant-policy.js';
import { mergeOptions } from './options.js';
import { compileRe2 } from './re2.js';

/** The Policies and GitRepoRestrictions of one namespace, each in name order. */
export interface TenantLimits {
  readonly policies: readonly Policy[];
  readonly restrictions: readonly GitRepoRestriction[];
}

export class PolicyViolation extends InputError {
  constructor(cause: string) {
    super(`not allowed by the Policies and GitRepoRestrictions of this namespace: ${cause}`);
  }
}

interface Pattern {
  readonly text: string;
  readonly whole: boolean;
}

const MAX_CHECKED_LENGTH = 4096;

export function tenantLimits(policies: readonly Policy[], restrictions: readonly GitRepoRestriction[]): TenantLimits {
  return { policies: policies.toSorted(byName), restrictions: restrictions.toSorted(byName) };
}

/** The spec to act on, with the namespace's defaults filled in. Throws a `PolicyViolation`. */
export function admitGitRepo({ policies, restrictions }: TenantLimits, given: GitRepoSpec): GitRepoSpec {
  const own = policies.map((policy) => policy.gitRepo ?? {});
  const rules = [...restrictions, ...own];
  const spec = {
    ...given,
    serviceAccount: given.serviceAccount || first(rules, 'defaultServiceAccount'),
    clientSecretName: given.clientSecretName || first(rules, 'defaultClientSecretName'),
  };
  const namespaces = all(restrictions, 'allowedTargetNamespaces');
  if (
    !mergeOptions({ namespace: spec.targetNamespace }).namespace &&
    (namespaces.length > 0 || selectorOf(restrictions))
  )
    throw new PolicyViolation('spec.targetNamespace must be set');
  checkListed('spec.targetNamespace', spec.targetNamespace, namespaces);
  checkAccounts(policies, spec, all(restrictions, 'allowedServiceAccounts'));
  checkListed('spec.clientSecretName', spec.clientSecretName, all(rules, 'allowedClientSecretNames'));
  checkMatches('spec.repo', spec.repo, [
    ...all(restrictions, 'allowedRepoPatterns').map((text) => ({ text, whole: false })),
    ...all(own, 'allowedRepoPatterns').map(anchored),
  ]);
  return spec;
}

/** The spec to act on, with the namespace's defaults filled in. Throws a `PolicyViolation`. */
export function admitHelmOp({ policies }: TenantLimits, given: HelmOpSpec): HelmOpSpec {
  const rules = policies.map((policy) => policy.helmOp ?? {});
  const spec = {
    ...given,
    serviceAccount: given.serviceAccount || first(rules, 'defaultServiceAccount'),
    helmSecretName: given.helmSecretName || first(rules, 'defaultHelmSecretName'),
  };
  checkAccounts(policies, spec);
  checkListed('spec.helmSecretName', spec.helmSecretName, all(rules, 'allowedHelmSecretNames'));
  const repos = all(rules, 'allowedHelmRepoPatterns').map(anchored);
  const charts = all(rules, 'allowedChartPatterns').map(anchored);
  for (const [path, { helm }] of layersOf(spec)) {
    checkMatches(`${path}.helm.repo`, helm?.repo, repos);
    checkMatches(`${path}.helm.chart`, helm?.chart, charts);
    // A chart given as a URL needs no repository, and would otherwise pass any list of them.
    if (charts.length === 0 && /[:/]/.test(helm?.chart ?? '')) checkMatches(`${path}.helm.chart`, helm?.chart, repos);
  }
  return spec;
}

/** The options that the limits force on each of a Bundle's deployments. Throws a `PolicyViolation`. */
export function admitBundle(limits: TenantLimits, labels: Labels | undefined, spec: BundleSpec): DeploymentOptions {
  const { policies } = limits;
  // A `fleet.yaml` can name an account where its GitRepo names none.
  const restrictions = labels?.[LABEL.repoName] ? limits.restrictions : [];
  checkAccounts(policies, spec, all(restrictions, 'allowedServiceAccounts'));
  const selector = selectorOf(restrictions);
  const confined = requiresAccount(policies) && !policies.some((policy) => policy.allowNamespaceCreation);
  return { ...(selector && { allowedTargetNamespaceSelector: selector }), ...(confined && { createNamespace: false }) };
}

/** Throws a `PolicyViolation` unless it names an account that a Bundle of its namespace could. */
export function admitClusterPolicy({ policies }: TenantLimits, { serviceAccount }: ClusterPolicySpec = {}): void {
  checkAccounts(policies, { serviceAccount });
}

const requiresAccount = (policies: readonly Policy[]) => policies.some((policy) => policy.requireServiceAccount);
const anchored = (text: string): Pattern => ({ text, whole: true });

function first<Field extends string>(rules: readonly Partial<Record<Field, string>>[], field: Field) {
  return rules.find((rule) => rule[field])?.[field];
}

function all<Field extends string>(rules: readonly Partial<Record<Field, string[]>>[], field: Field): string[] {
  return [...new Set(rules.flatMap((rule): string[] => rule[field] ?? []))];
}

function layersOf(spec: BundleSpec): (readonly [path: string, options: DeploymentOptions])[] {
  return [['spec', spec], ...(spec.targets ?? []).map((target, index) => [`spec.targets[${index}]`, target] as const)];
}

function checkAccounts(policies: readonly Policy[], spec: BundleSpec, alsoAllowed: readonly string[] = []): void {
  const allowed = [...alsoAllowed, ...all(policies, 'allowedServiceAccounts')];
  for (const [path, { serviceAccount }] of layersOf(spec)) {
    // Merged, since a target can take the account away again.
    if (
      requiresAccount(policies) &&
      !mergeOptions({ serviceAccount: spec.serviceAccount }, { serviceAccount }).serviceAccount
    )
      throw new PolicyViolation(`${path}.serviceAccount must name an account`);
    checkListed(`${path}.serviceAccount`, serviceAccount, allowed);
  }
}

function checkListed(field: string, value: string | undefined, allowed: readonly string[]): void {
  if (value && allowed.length > 0 && !allowed.includes(value))
    throw new PolicyViolation(`${field} is "${value}"; use one of ${allowed.join(', ')}`);
}

/** The message leaves the value out, because a URL can hold a password. */
function checkMatches(field: string, value: string | undefined, patterns: readonly Pattern[]): void {
  if (!value || patterns.length === 0 || patterns.some(({ text }) => text === value)) return;
  if (value.length > MAX_CHECKED_LENGTH) throw new PolicyViolation(`${field} is over ${MAX_CHECKED_LENGTH} characters`);
  const tried: string[] = [];
  for (const { text, whole } of patterns) {
    const regex = compileRe2(text);
    if (typeof regex === 'string') tried.push(`${text} (${regex})`);
    else if (whole ? regex.matcher(value).matches() : regex.matcher(value).find()) return;
    else tried.push(text);
  }
  throw new PolicyViolation(`${field} must match one of ${tried.join(', ')}`);
}

function selectorOf(restrictions: readonly GitRepoRestriction[]): LabelSelector | undefined {
  const selectors = restrictions.flatMap((restriction) => restriction.allowedTargetNamespaceSelector ?? []);
  if (selectors.length < 2) return selectors[0];
  const expressions = selectors.flatMap((selector) => selector.matchExpressions ?? []);
  return {
    matchLabels: Object.fromEntries(selectors.flatMap((selector) => Object.entries(selector.matchLabels ?? {}))),
    matchExpressions: [...new Map(expressions.map((expression) => [goJson(expression), expression])).values()],
  };
}
