/** Surrogates stand for code points above every other UTF-16 unit, so they are moved to the top. */
const rank = (unit: number) => (unit >= 0xd800 && unit <= 0xdfff ? unit + 0x10000 : unit);

/** Orders strings by their UTF-8 bytes, as Go and Kubernetes do, whatever the locale. */
export function compareBytes(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let index = 0; index < shared; index++) {
    const left = a.charCodeAt(index);
    const right = b.charCodeAt(index);
    if (left !== right) return rank(left) - rank(right);
  }
  return a.length - b.length;
}

export function byName(a: { metadata: { name: string } }, b: { metadata: { name: string } }): number {
  return compareBytes(a.metadata.name, b.metadata.name);
}
