// What the compiler accepts and refuses in a strict user's program.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../support/assets.ts";
import { mixed } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";
import { typeErrorsOf } from "../support/type-check.ts";

const program = (name) => ({ [`${name}.program.ts`]: readFileSync(join(import.meta.dirname, `${name}.program.ts`)) });

test("a dtype narrows the data, and a signature types every call", async () => {
  const cwd = folderWith({ "mixed.onnx": mixed() });
  const { stdout } = await runScript("src/cli/main.ts", ["types", "mixed.onnx"], { cwd });
  const wrong = 'import { Tensor } from "tenon"; Tensor.from([1], [1]).data[0] satisfies number;';
  const errors = typeErrorsOf({
    ...program("tensors"),
    ...program("signature"),
    "mixed.ts": stdout,
    "wrong.ts": wrong,
  });
  assert.deepEqual(
    errors.map((error) => (error.startsWith("wrong.ts") ? "wrong.ts" : error)),
    ["wrong.ts"],
  );
});

testWith(["onnxPeers"], "the drop-in's classes can be assigned to onnxruntime-node's types", () => {
  const common = join(assets.onnxPeers, "onnxruntime-common/dist/cjs/index.d.ts");
  assert.deepEqual(typeErrorsOf(program("drop-in"), { "onnxruntime-common": common }), []);
});
