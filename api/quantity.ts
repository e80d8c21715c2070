const QUANTITY = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,2})|([KMGTPE])i|([numkMGTPE]))?$/;
const BINARY = 'KMGTPE';
/** Powers of 1000, from -3 up. */
const DECIMAL = 'num kMGTPE';
const MAX_LENGTH = 64;

/**
 * Reads a Kubernetes quantity such as `500m` or `1.5Gi` into exact thousandths, rounding away from zero as the API
 * server does. Undefined if it is not a quantity.
 */
export function parseMillis(value: unknown): bigint | undefined {
  const text = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  const match = text.length <= MAX_LENGTH && QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0', binary, decimal] = match;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? BINARY.indexOf(binary) + 1 : 0);
  const power = (decimal ? (DECIMAL.indexOf(decimal) - 3) * 3 : Number(exponent)) + 3 - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const millis = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === '-' ? -millis : millis;
}

/** The server rewrites quantities: `0.5` becomes `500m`, and `1024Mi` becomes `1Gi`. */
export function sameQuantity(a: unknown, b: unknown): boolean {
  const millis = parseMillis(a);
  return millis !== undefined && millis === parseMillis(b);
}

/** Exact text for an amount in thousandths. `binary` allows suffixes such as `Gi`. */
export function formatMillis(millis: bigint, binary = false): string {
  if (millis % 1000n !== 0n) return `${millis}m`;
  let [amount, suffix] = [millis / 1000n, ''];
  for (const letter of binary ? BINARY : '') {
    if (amount === 0n || amount % 1024n !== 0n) break;
    [amount, suffix] = [amount / 1024n, `${letter}i`];
  }
  return `${amount}${suffix}`;
}
