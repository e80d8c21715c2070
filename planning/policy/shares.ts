/** Divides a whole number by weight. What flooring leaves over goes to the largest remainders, and ties to the first. */
export function divide(total: bigint, weights: readonly number[]): bigint[] {
  const sum = BigInt(weights.reduce((a, b) => a + b, 0));
  const parts = weights.map((weight) => {
    const exact = total * BigInt(weight);
    return { share: exact / sum, remainder: exact % sum };
  });
  const left = parts.reduce((rest, { share }) => rest - share, total);
  for (const part of parts.toSorted((a, b) => Number(b.remainder - a.remainder)).slice(0, Number(left))) part.share++;
  return parts.map(({ share }) => share);
}
