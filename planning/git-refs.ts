import { InputError } from '../api/errors.js';

export interface RefChoice {
  readonly branch?: string;
  /** A tag or a full commit hash. */
  readonly revision?: string;
}

/** The commit, when the choice names one outright and the remote need not be asked. */
export function pinnedCommit({ branch, revision = '' }: RefChoice): string | undefined {
  if (branch && revision) throw new InputError('both branch and revision are set. Remove one of them');
  return /^[0-9a-f]{40}$/i.test(revision) ? revision.toLowerCase() : undefined;
}

/** The ref that a choice follows. With neither a branch nor a revision, that is the remote's default branch. */
export function refNameOf({ branch, revision }: RefChoice): string {
  if (revision) return `refs/tags/${revision.replace(/^refs\/tags\//, '')}`;
  return branch ? `refs/heads/${branch.replace(/^refs\/heads\//, '')}` : 'HEAD';
}

/** A missing ref is not an `InputError`, because it may be pushed at any moment. */
export function commitOf(refs: ReadonlyMap<string, string>, choice: RefChoice): string {
  const commit = refs.get(refNameOf(choice));
  if (commit) return commit;
  if (choice.revision) {
    throw new Error(
      `the remote has no tag ${JSON.stringify(choice.revision)}. A commit needs all 40 digits of its hash`,
    );
  }
  const branches = [...refs.keys()].flatMap((name) => /^refs\/heads\/(.*)/.exec(name)?.[1] ?? []);
  const missing = choice.branch ? `branch ${JSON.stringify(choice.branch)}` : 'default branch';
  const hint =
    branches.length > 0 ? `Set branch to one that it has, such as ${branches.slice(0, 5).join(', ')}` : 'It is empty';
  throw new Error(`the remote has no ${missing}. ${hint}`);
}
