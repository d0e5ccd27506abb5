// Opens a model as if the program were in the given folder, and prints the library in use or the error.
import { createRequire } from "node:module";
import { join } from "node:path";
import { Interpreter } from "../../../../src/mod.ts";

const [folder, file, config = "{}"] = process.argv.slice(2);
process.argv[1] = join(folder, "main.js");
try {
  using model = Interpreter.openSync(file, JSON.parse(config));
  const { library, version } = model.placement;
  console.log(JSON.stringify({ library, version }));
} catch ({ code, message }) {
  console.log(JSON.stringify({ code, message }));
}
// The package's own addon must still find its own library.
if (process.env.LOADS_PACKAGE) createRequire(process.argv[1])("onnxruntime-node");
