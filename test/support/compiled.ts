// For the doubles of GPUs and NPUs that lie over a vendor's real library, and print "compiling for" when they do.
import { dirname } from "node:path";
import { assertRuns, openBranches } from "./branches.ts";
import { compileLibrary } from "./compiler.ts";
import { recorded } from "./log.ts";
import { folderWith } from "./process.ts";

/** Builds a double that is linked to the row's real library, and has its path as REAL. */
export async function doubleOver(row, source, ...flags) {
  await using real = await openBranches(row);
  const { library } = real.placement;
  const linking = ["-Wl,--no-as-needed", library, `-Wl,-rpath,${dirname(library)}`, "-ldl"];
  return compileLibrary(source, `-DREAL="${library}"`, ...flags, ...linking);
}

/** Runs the row's model twice with one new cache. Each result is "hit" or "miss", whether it compiled, and any warnings. */
export async function cacheOutcomes(row, config) {
  const [cacheFolder, outcomes] = [folderWith(), []];
  for (const _ of [1, 2]) {
    const words = [];
    const records = await recorded("info", async () =>
      words.push((await assertRuns(row, undefined, { ...config, cacheFolder })).placement.cache),
    );
    if (records.some(({ message }) => message.includes("compiling for"))) words.push("compiled");
    const warnings = records.filter(({ level, message }) => level !== "info" && !message.includes("compiling for"));
    outcomes.push([...words, ...warnings.map(({ message }) => message)].join(" "));
  }
  return outcomes;
}
