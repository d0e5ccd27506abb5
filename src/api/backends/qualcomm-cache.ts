// How QNN and SNPE use a `cacheFolder`. The C half of each writes one file, which later loads in place of the model.
import { path } from "../../base/builtins.ts";
import { Board } from "./board.ts";
import type { CacheUse, Pairs } from "./descriptor.ts";

/** `libraries` are those that compile, apart from the one that was opened. */
export function cacheOf(options: Pairs, file: string, libraries: readonly string[] = []): CacheUse {
  return {
    use: (folder, files) =>
      files.includes(file)
        ? { options: [...options, ["cached", "1"]], model: file }
        : { options: [...options, ["save", path().join(folder, file)]] },
    // Two chips can have the same CPU cores.
    get dependsOn() {
      return [new Board().read("/sys/devices/soc0/soc_id") ?? "", ...libraries];
    },
  };
}
