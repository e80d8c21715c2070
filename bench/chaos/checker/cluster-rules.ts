import { PULLED } from '../apps.js';
import type { Change } from '../history.js';
import { versionIn, type Ledger } from './ledger.js';

/** Judges one write to a Bundle's object on a cluster. `key` is `RESOURCE/BUNDLE-SUFFIX`. */
export function checkObject(ledger: Ledger, key: string, change: Change): void {
  const { server: cluster, value } = change;
  const place = ledger.placement(/\/(\w+)-/.exec(key)?.[1] ?? '', cluster);
  const [before, version] = [versionIn(ledger.objectsOn(cluster).get(key)), versionIn(value)];
  if (value === undefined) {
    ledger.judged.deletions++;
    if (place.orders.every(({ objects }) => objects.includes(key)))
      ledger.fail('deletion', `${key} was deleted on ${cluster}, where it is wanted`);
  } else if (version !== before) {
    ledger.judged.writes++;
    const position = place.orders.findIndex(({ number }) => number === version);
    if (position >= 0) place.orders = place.orders.slice(position);
    else {
      const orders = place.orders.map(({ number }) => number || 'none').join(', then ');
      ledger.fail(
        'order',
        `${key} on ${cluster} went from version ${before ?? 'none'} to ${version}, though it was due ${orders}`,
      );
    }
  } else return;
  // An uninstall that began inside the window may run on past its end.
  if (place.deployment?.metadata.deletionTimestamp) return;
  // An agent learns of a closed window from a worker, so it is judged only by what it is given.
  if (cluster !== PULLED && !ledger.wishes.ever(change, (wishes, time) => wishes.isOpen(cluster, time)))
    ledger.fail('window', `${key} was changed on ${cluster} outside its window`);
}

export function checkQueueDeletion(ledger: Ledger, name: string, change: Change): void {
  const { server: cluster } = change;
  ledger.judged.deletions++;
  if (!ledger.wishes.ever(change, (wishes) => !!wishes.cluster(cluster) && !wishes.queues(cluster).has(name)))
    ledger.fail('deletion', `queue ${name} was deleted on ${cluster}, where it is wanted`);
}
