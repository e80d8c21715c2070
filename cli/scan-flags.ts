import type { Command } from 'commander';
import { InputError } from '../api/errors.js';
import type { ScanRequest } from '../bundles/scan/scan.js';
import { chartAccess, withChartFlags, type ChartFlags } from './chart-flags.js';
import { localSource } from './local-source.js';

export interface ScanFlags extends ChartFlags {
  readonly bundleFile?: string;
  readonly drivenScan?: boolean;
  readonly drivenScanSep?: string;
}

/** The flags that say which bundles a command's paths stand for. */
export function withScanFlags(command: Command): Command {
  command
    .option('-b, --bundle-file <name>', 'the file that stands in for fleet.yaml; each path is then one bundle')
    .option('--driven-scan', 'take each path as exactly one bundle, written as folder or folder:options-file')
    .option('--driven-scan-sep <text>', 'what separates the folder from the options file', ':');
  return withChartFlags(command);
}

export function scanRequest(name: string, typed: readonly string[], flags: ScanFlags): ScanRequest {
  const entries = (typed.length > 0 ? typed : ['.']).map((path) => {
    const [base = '', options = flags.bundleFile, extra] = flags.drivenScan
      ? path.split(flags.drivenScanSep || ':')
      : [path];
    if (extra !== undefined)
      throw new InputError(`"${path}" has more than one separator. Choose another with --driven-scan-sep`);
    return { base, options };
  });
  const { paths, ...source } = localSource(entries.map(({ base }) => base));
  const isDriven = flags.drivenScan || flags.bundleFile;
  const driven = isDriven ? entries.map(({ options }, index) => ({ base: paths[index], options })) : undefined;
  return { ...source, name, paths, driven, credentials: chartAccess(flags) };
}
