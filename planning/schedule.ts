import { parseDuration } from '../api/duration.js';
import { InputError } from '../api/errors.js';
import type { Schedule } from '../api/schedule.js';
import { joinedTo, type ClusterFacts } from './cluster-facts.js';
import { parseCron } from './cron.js';
import { compileMatcher } from './targeting.js';
import { TimeZone } from './time-zone.js';
import { Timeline } from './timeline.js';

export const CLUSTER_LOCAL = 'ClusterLocal';
const ZONE_HINT = 'use an IANA name such as Europe/Berlin';

/** What one Schedule means for a cluster that it covers: its windows there, or why they cannot be known. */
export type Coverage = Timeline | { readonly problem: string };

export interface CompiledSchedule {
  readonly name: string;
  readonly deny: boolean;
  /** What is wrong with the spec. */
  readonly problem?: string;
  /** Unset when the spec is invalid or each cluster has its own zone. */
  readonly timeline?: Timeline;
  /** Undefined when it does not cover the cluster. */
  coverage(facts: ClusterFacts): Coverage | undefined;
}

/** Cached objects are replaced, never edited, so a Schedule's identity stands for its content. */
const compiled = new WeakMap<Schedule, CompiledSchedule>();

export function compileSchedule(schedule: Schedule): CompiledSchedule {
  const result = compiled.get(schedule) ?? compile(schedule);
  compiled.set(schedule, result);
  return result;
}

function compile({ metadata: { name }, spec = {} }: Schedule): CompiledSchedule {
  const deny = spec.effect === 'Deny';
  // With an invalid selector nobody can tell which clusters were meant, so it covers the whole namespace.
  let covers: (facts: ClusterFacts) => boolean = () => true;
  let problem: string | undefined;
  let timeline: Timeline | undefined;
  let coverageOf: (facts: ClusterFacts) => Coverage;
  try {
    const matchers = (spec.targets?.clusters ?? []).map((entry, index) =>
      compileMatcher(entry, `spec.targets.clusters[${index}]`),
    );
    covers = (facts) => matchers.some((matches) => matches(facts));
    const timelineIn = compileTimelines(spec);
    if (spec.location === CLUSTER_LOCAL) coverageOf = localCoverage(name, timelineIn);
    else {
      const fixed = timelineIn(spec.location || 'UTC');
      if (!fixed)
        throw new InputError(
          `spec.location ${JSON.stringify(spec.location)} is not a time zone; ${ZONE_HINT}, or ${CLUSTER_LOCAL}`,
        );
      timeline = fixed;
      coverageOf = () => fixed;
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    problem = error.message;
    const invalid = { problem: `Schedule ${name} is invalid: ${problem}` };
    coverageOf = () => invalid;
  }
  function coverage(facts: ClusterFacts): Coverage | undefined {
    if (covers(facts)) return coverageOf(facts);
    const group = facts.brokenGroups?.find((group) => covers(joinedTo(facts, group)));
    return (
      group && { problem: `Schedule ${name} depends on ClusterGroup ${group.name}, whose selector is invalid; fix it` }
    );
  }
  return { name, deny, problem, timeline, coverage };
}

function compileTimelines({
  schedule = '',
  duration,
}: NonNullable<Schedule['spec']>): (zone: string) => Timeline | undefined {
  const calendar = parseCron(schedule);
  if (!duration) throw new InputError('spec.duration is missing; say how long the window lasts, such as 2h');
  const durationMs = Math.round(parseDuration(duration, 'spec.duration'));
  return (name) => {
    const zone = TimeZone.named(name);
    return zone && new Timeline(calendar, durationMs, zone);
  };
}

function localCoverage(name: string, timelineIn: (zone: string) => Timeline | undefined) {
  const byZone = new Map<string, Coverage>();
  return ({ timeZone = '' }: ClusterFacts): Coverage => {
    let coverage = byZone.get(timeZone);
    if (coverage) return coverage;
    const cause = timeZone ? `${JSON.stringify(timeZone.slice(0, 80))} is not a time zone` : 'is not set';
    coverage = timelineIn(timeZone) ?? {
      problem: `Schedule ${name} follows local time, but the Cluster's spec.timeZone ${cause}; ${ZONE_HINT}`,
    };
    byZone.set(timeZone, coverage);
    return coverage;
  };
}
