import { TOOLS } from '../../sandbox/tool-table.js';
import { isUsable } from '../../sandbox/tools.js';
import { temporalTarget } from '../../temporal-config/connection.js';
import { missingSystemTools, RENDER_TOOLS } from '../worker-tools.js';
import { ok, type Finding } from './finding.js';

/** Only warnings, because this machine need not be a worker's. */
export async function checkTools(): Promise<Finding[]> {
  const names = temporalTarget().address ? RENDER_TOOLS : [...RENDER_TOOLS, 'temporal' as const];
  const [missing, ...usable] = await Promise.all([missingSystemTools(), ...names.map((name) => isUsable(name))]);
  const warning = (message: string, remedy: string): Finding => ({ level: 'warning', message, remedy });
  const findings = [
    ...missing.map((name) => warning(`${name} is not on PATH`, "install it with the system's package manager")),
    ...names
      .filter((_, index) => !usable[index])
      .map((name) =>
        warning(
          `${name} is not on PATH, or its version is not supported`,
          `install ${name} ${TOOLS[name].version}, or let \`fairlead worker\` do so`,
        ),
      ),
  ];
  return findings.length > 0 ? findings : [ok(`this machine has git, ssh, ${names.join(', ')}`)];
}
