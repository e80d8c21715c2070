const PER_TURN = 8;

let queue: (() => void)[] = [];
let next = 0;

function admitSome(): void {
  for (const admit of queue.slice(next, (next += PER_TURN))) admit();
  if (next < queue.length) return void setImmediate(admitSome);
  queue = [];
  next = 0;
}

/**
 * Lets a few deliveries begin on each turn of the event loop, so a thousand at once cannot starve heartbeats and Lease
 * renewals. Nothing is held afterwards, which is why a cluster that hangs delays no other.
 */
export function admitted(): Promise<void> {
  return new Promise((admit) => {
    if (queue.push(admit) === 1) setImmediate(admitSome);
  });
}
