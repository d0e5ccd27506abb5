export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const mean = (values: readonly number[]): number => values.reduce((a, b) => a + b) / values.length;

/** Every order comes up, so that no contender always inherits the same one's garbage or cold cache. */
export function shuffled<T>(items: readonly T[]): T[] {
  const keyed = items.map((item) => ({ item, key: Math.random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

export interface Ratio {
  readonly value: number;
  /** The value, and half the width of its 95% confidence interval. */
  readonly text: string;
}

/** The median of the rounds' own ratios, which a slow spell of the machine disturbs least. */
export function pairedRatio(top: readonly number[], bottom: readonly number[], digits: number): Ratio {
  const ratios = top.map((value, round) => value / bottom[round]).sort((a, b) => a - b);
  const outside = Math.max(0, Math.floor(ratios.length / 2 - 0.98 * Math.sqrt(ratios.length)));
  const margin = (ratios[ratios.length - 1 - outside] - ratios[outside]) / 2;
  const value = median(ratios);
  return { value, text: `${value.toFixed(digits)}× ± ${margin.toFixed(digits)}` };
}
