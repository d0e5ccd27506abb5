// Checks a model's files against its `sha256`.
import { path } from "../../base/builtins.ts";
import { invalid, showAll, TenonError } from "../../base/error.ts";
import type { Task } from "../../base/task.ts";
import { sha256OfSource } from "./hashing.ts";
import type { Inventory } from "./inventory.ts";
import { examineSource } from "./source.ts";
import { looseWeightsOf, type NamedSource } from "./weights.ts";

/** Every file needs a digest, since weights that were left out could be damaged with nothing to show it. */
export function* checkDigests(inventory: Inventory, digests: readonly string[], signal: AbortSignal): Task<void> {
  const { files, given, beside, missing, format } = inventory;
  const { label } = files[0];
  const named: NamedSource[] = [...given, ...beside];
  for (const file of looseWeightsOf(files, format)) named.push([file, yield* examineSource({ path: file }, signal)]);
  named.sort(([a], [b]) => (a < b ? -1 : 1));
  const sources = [...files, ...named.map(([, source]) => source)];
  if (missing.length > 0)
    throw new TenonError("INVALID_MODEL", `Cannot check ${label}: its weights in ${showAll(missing)} are not there`);
  if (sources.length !== digests.length) {
    const names = [...files.map((file) => file.label), ...named.map(([name]) => name)].map((name) =>
      path().basename(name),
    );
    throw invalid(
      `sha256 needs a digest for each of the model's files, in this order: ${showAll(names)}. It has ${digests.length}`,
    );
  }
  for (const [at, source] of sources.entries()) {
    const found = yield* sha256OfSource(source, signal);
    if (found === digests[at]) continue;
    const message = `Cannot load ${source.label}: its SHA-256 is ${found}, not ${digests[at]}. It is damaged, or another file`;
    throw new TenonError("INVALID_MODEL", message);
  }
}
