import { messageOf } from '../api/errors.js';
import { TOOL_NAMES } from './tool-table.js';
import { ensureTools } from './tools.js';

try {
  await ensureTools(TOOL_NAMES, console.error);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
