// Opens a model where ONNX Runtime is not installed, or installs a package that cannot be right.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";
import { install } from "../../../src/api/install/install.ts";
import { npmLibrary } from "../../../src/api/install/npm.ts";
import { wheelRecipe } from "../../../src/api/install/pypi.ts";
import { platformName } from "../../../src/base/places.ts";
import { pause, runTask } from "../../../src/base/task.ts";
import { Interpreter } from "../../../src/mod.ts";
import { negate } from "../../support/models.ts";

const mode = process.argv[2];
if (mode.startsWith("open")) {
  const models = await Promise.all([1, 2, 3].map(() => Interpreter[mode](negate(1))));
  console.log(models[2].placement.library);
} else {
  const version = mode === "no-version" ? "0.0.999" : "1.31.1";
  const pinned = npmLibrary("onnxruntime-common", version, "MIT", {
    [platformName()]: ["package.json", "0".repeat(64)],
  });
  const files = { [platformName()]: ["any", "0".repeat(64)] };
  const wheel = wheelRecipe({ name: "six", version: "1.16.0", licence: "MIT", python: "3.11", files, keep: [] });
  const bare = {
    ...pinned,
    *make({ folder }) {
      yield* pause();
      writeFileSync(join(folder, "LICENSE"), "");
    },
  };
  const recipe = { "wrong-wheel": wheel, "no-library": bare }[mode] ?? pinned;
  await runTask(install(backendNamed("onnx"), recipe, { announce() {} })).catch(({ code, message }) =>
    console.log(code, message),
  );
}
