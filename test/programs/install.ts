// Opens a model where ONNX Runtime is not installed, or installs a package that cannot be right.
import { install } from "../../src/api/backends/install.ts";
import { onnx } from "../../src/api/backends/onnx.ts";
import { platformName } from "../../src/base/places.ts";
import { runTask } from "../../src/base/task.ts";
import { Interpreter } from "../../src/mod.ts";
import { negate } from "../support/models.ts";

const mode = process.argv[2];
if (mode.startsWith("open")) {
  const models = await Promise.all([1, 2, 3].map(() => Interpreter[mode](negate(1))));
  console.log(models[2].placement.library);
} else {
  const libraries = { [platformName()]: { path: "package.json", sha256: "0".repeat(64) } };
  const pinned = {
    name: "onnxruntime-common",
    version: mode === "no-version" ? "0.0.999" : "1.31.1",
    licence: "MIT",
    libraries,
  };
  await runTask(install({ ...onnx, package: pinned }, () => {})).catch(({ code, message }) =>
    console.log(code, message),
  );
}
