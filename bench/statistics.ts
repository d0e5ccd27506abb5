export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export interface Ratio {
  readonly value: number;
  /** The value, and half the width of its 95% confidence interval. */
  readonly text: string;
}

/** The median of the rounds' own ratios, which a slow spell of the machine disturbs least. */
export function pairedRatio(top: readonly number[], bottom: readonly number[], digits: number): Ratio {
  const ratios = top.map((value, round) => value / bottom[round]).sort((a, b) => a - b);
  const outside = Math.floor(ratios.length / 2 - 0.98 * Math.sqrt(ratios.length));
  const margin = (ratios[ratios.length - 1 - outside] - ratios[outside]) / 2;
  const value = median(ratios);
  return { value, text: `${value.toFixed(digits)}× ± ${margin.toFixed(digits)}` };
}
