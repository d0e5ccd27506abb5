// Opens a model with a cache, writes beside it as a vendor's run may, and ends without closing it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter } from "../../../src/mod.ts";
import { withCompiler } from "./compiling.ts";

const [file, cacheFolder] = process.argv.slice(2);
await withCompiler(async (vendor) => {
  globalThis.model = await Interpreter.open(file, { cacheFolder });
  writeFileSync(join(vendor.folder, "later"), "kernels");
});
