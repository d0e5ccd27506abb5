import { renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../src/base/places.ts";
import { folderWith } from "../support/process.ts";

/** A model's file, and an environment in which it can be made impossible to load again, until `mend`. */
export function losableModel(bytes) {
  const [file, cache] = [join(folderWith({ model: bytes }), "model"), folderWith()];
  for (const name of ["shim", "backends"]) symlinkSync(join(cacheFolder(), name), join(cache, name));
  const copies = join(cache, "copies");
  return {
    file,
    env: { TENON_CACHE_DIR: cache },
    replace(other) {
      writeFileSync(`${file}.new`, other);
      renameSync(`${file}.new`, file);
    },
    /** The manager would load its own copy of a file that has gone, so the place for that goes too. */
    lose() {
      rmSync(file, { force: true });
      renameSync(copies, join(folderWith(), "copies"));
      writeFileSync(copies, "");
    },
    mend: () => rmSync(copies),
  };
}
