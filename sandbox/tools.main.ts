import { messageOf } from '../api/errors.js';
import { TOOL_NAMES } from './tool-table.js';
import { ensureTools } from './tools.js';

// Installs the tools that are named, or all of them.
const named = TOOL_NAMES.filter((name) => process.argv.includes(name));

try {
  await ensureTools(named.length > 0 ? named : TOOL_NAMES, console.error);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
