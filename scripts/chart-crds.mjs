// The chart's CRDs are a product of the build, so they cannot fall behind the schemas.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const crds = execFileSync(process.execPath, ['dist/cli/main.js', 'crds', '--output=json'], { maxBuffer: Infinity });
writeFileSync('charts/fairlead/crds.json', JSON.stringify(JSON.parse(crds.toString())));
