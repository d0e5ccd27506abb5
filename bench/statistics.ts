export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The median of the rounds' own ratios, which a slow spell of the machine disturbs least. */
export function pairedRatio(top: readonly number[], bottom: readonly number[]): number {
  return median(top.map((value, round) => value / bottom[round]));
}
