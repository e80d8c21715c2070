import pLimit from 'p-limit';

/** Limits how many jobs run at once. A job that outlasts `patienceMs` gives its slot up and runs on. */
export function patientSlots(size: number, patienceMs: number): <T>(job: () => Promise<T>) => Promise<T> {
  const limit = pLimit(size);
  return (job) =>
    new Promise((resolve, reject) => {
      const hold = (release: (value?: unknown) => void) => {
        const timer = setTimeout(release, patienceMs);
        void job()
          .then(resolve, reject)
          .finally(() => release(clearTimeout(timer)));
      };
      void limit(() => new Promise(hold));
    });
}
