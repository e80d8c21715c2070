import { Command } from 'commander';
import { wholeNumber } from '../../cli/flags.js';
import { Campaign } from './campaign.js';
import { LEAST_MINUTES, watchGrowth } from './churn.js';
import { Fleet } from './fleet.js';
import { Journal } from './journal.js';

const { seed, faults, round, churn, faultMs, editMs, grace } = new Command('npm run chaos --')
  .description('Edit a sandbox fleet at random while injecting faults, and check that it stays safe and converges')
  .option('--seed <number>', 'what the edits and faults are chosen from', wholeNumber(0), 1)
  .option('--faults <count>', 'how many must strike', wholeNumber(1), 500)
  .option('--round <count>', 'the end state is checked after this many', wholeNumber(1), 100)
  .option('--fault-ms <ms>', 'the time between the starts of two faults', wholeNumber(1), 800)
  .option('--edit-ms <ms>', 'the average time between two edits', wholeNumber(1), 1000)
  .option('--grace <seconds>', 'how out of date the knowledge behind an act may be', wholeNumber(1), 15)
  .option(
    '--churn <minutes>',
    'inject nothing; edit for this long, and watch memory and histories',
    wholeNumber(LEAST_MINUTES),
  )
  .parse()
  .opts<Record<'seed' | 'faults' | 'round' | 'faultMs' | 'editMs' | 'grace', number> & { churn?: number }>();

const journal = new Journal(`.cache/chaos/${churn ? 'churn' : 'seed'}-${seed}.log`, console.log);
journal.say(`Starting the sandbox. The journal is ${journal.file}`);
const fleet = await Fleet.start({
  journal,
  graceSeconds: grace,
  replicas: churn ? 1 : 2,
  leaseSeconds: churn ? 60 : 8,
});
const { violations, judged } = fleet.checker;
const campaign = new Campaign(fleet, seed);

async function settle(): Promise<void> {
  const seconds = await campaign.settle();
  journal.say(
    `${campaign.faults} faults, ${campaign.edits} edits, ${violations.length} violations; the end state took ${seconds.toFixed(0)} s`,
  );
}

try {
  await campaign.deployAll();
  await settle();
  if (churn) await campaign.editDuring(watchGrowth(campaign, churn), editMs).then(settle);
  // What a fleet that never settled does next says nothing new.
  while (!churn && campaign.faults < faults && !violations.some(({ invariant }) => invariant === 'end state')) {
    await campaign.editDuring(campaign.storm(Math.min(round, faults - campaign.faults), faultMs), editMs);
    await settle();
  }
} finally {
  await fleet.sandbox.stop();
}

for (const [name, count] of [...campaign.struck].sort()) journal.say(`${String(count).padStart(6)} ${name}`);
journal.say(
  `Judged ${Object.entries(judged)
    .map(([act, count]) => `${count} ${act}`)
    .join(', ')}`,
);
journal.say(violations.length > 0 ? `FAILED with ${violations.length} violations` : 'No violations');
process.exitCode = violations.length > 0 ? 1 : 0;
