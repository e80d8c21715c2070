import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** Empty once the process has ended, and on systems without /proc. */
function procFile(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** User and system time, with that of the children that have ended. */
export function cpuSeconds(pid: number): number {
  const fields = procFile(pid, 'stat').split(') ').at(-1)?.split(' ') ?? [];
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

/** Resident memory, with that of the running children. */
export function residentMegabytes(pid: number): number {
  const own = Number(/^VmRSS:\s+(\d+)/m.exec(procFile(pid, 'status'))?.[1] ?? 0) / 1024;
  const children = procFile(pid, `task/${pid}/children`).split(' ').filter(Boolean);
  return children.reduce((sum, child) => sum + residentMegabytes(Number(child)), own);
}
