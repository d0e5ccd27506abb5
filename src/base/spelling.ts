/** Counts the letters that must be added, dropped, changed or swapped with a neighbour. */
function slipsBetween(from: string, to: string): number {
  const rows = [Array.from({ length: to.length + 1 }, (_, at) => at)];
  for (let row = 1; row <= from.length; row++) {
    const [above, slips] = [rows[row - 1], [row]];
    for (let at = 1; at <= to.length; at++) {
      const isSwap = row > 1 && from[row - 1] === to[at - 2] && from[row - 2] === to[at - 1];
      const changed = above[at - 1] + Number(from[row - 1] !== to[at - 1]);
      slips.push(Math.min(slips[at - 1] + 1, above[at] + 1, changed, isSwap ? rows[row - 2][at - 2] + 1 : changed));
    }
    rows.push(slips);
  }
  return rows[from.length][to.length];
}

const LONGEST_NAME = 100;
const fold = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "");

/** Gives the known name that `name` is nearest to, within `mostSlips`. Case and separators do not count. */
export function nearestName(name: string, known: readonly string[], mostSlips: number): string | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const given = fold(name);
  let nearest: string | undefined;
  let fewest = Math.floor(mostSlips) + 1;
  for (const candidate of known) {
    const wanted = fold(candidate);
    const slips = Math.abs(wanted.length - given.length) < fewest ? slipsBetween(given, wanted) : fewest;
    if (slips < fewest) [nearest, fewest] = [candidate, slips];
  }
  return nearest;
}
