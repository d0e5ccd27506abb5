// The real LiteRT, with a TEST DOUBLE of an NPU vendor's libraries.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { compileText } from "../../../support/compiler.ts";
import { watched } from "../../../support/doubles/kit.ts";
import { assertTensor, tenonError } from "../../../support/expect.ts";
import { ramp } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";
import { OP, writeTflite } from "../../../support/tflite-writer.ts";
import { folderLinking, vendorDouble } from "./doubles.ts";

const test = (name, body) => testWith(["tflite"], `with the test double of an NPU, ${name}`, body);
const newNpuFolder = () =>
  folderLinking({
    "libLiteRtDispatch_Double.so": vendorDouble(),
    "libLiteRtCompilerPlugin_Double.so": vendorDouble(),
  });

/** The file rectifies and the double negates, so the values show which ran. */
async function runOnNpu(shape, settings, { npuFolder = newNpuFolder(), cacheFolder, key } = {}) {
  const tensors = { x: { shape }, y: { shape } };
  const bytes = writeTflite({ key, tensors, inputs: ["x"], outputs: ["y"], nodes: [[OP.RELU, ["x"], ["y"]]] });
  const config = { accelerator: "npu", tflite: { npuFolder }, cacheFolder };
  const seen = {};
  const counts = await watched(vendorDouble(), settings, async () => {
    await using model = await Interpreter.open(bytes, config);
    seen.cache = model.placement.cache;
    for (const start of [1, 500]) {
      const x = ramp(
        shape.reduce((count, size) => count * size, 1),
        start,
      );
      assertTensor(
        model.runSync([Tensor.from(x, shape)]).y,
        shape,
        x.map((value) => -value),
      );
    }
  });
  return [seen.cache, counts.compile ?? 0];
}

test("buffers that are padded along any axes give dense values", async () => {
  const paddings = [
    {},
    { lastMultiple: 4 },
    { middleMultiple: 4 },
    { firstMultiple: 4 },
    { firstMultiple: 2, middleMultiple: 8, lastMultiple: 16 },
  ];
  for (const shape of [[5], [1, 7], [3, 1], [3, 1, 1], [2, 3, 5], [1, 5, 7, 3], [1, 1, 1, 3], [1, 4, 4, 4]])
    for (const padding of paddings)
      for (const mediatek of [true, false]) await runOnNpu(shape, { ...padding, mediatek });
});

test("spare bytes behind another vendor's buffer are no padding", () =>
  runOnNpu([2, 3], { mediatek: false, spareBytes: 40 }));

test("a padding that cannot be worked out is refused as the model loads", async () => {
  for (const settings of [
    { mediatek: false, strideStep: 2 },
    { lastMultiple: 8, spareBytes: 4 },
  ])
    await assert.rejects(runOnNpu([2, 3], settings), tenonError("UNSUPPORTED", '"x"', "padding"));
});

test("a cacheFolder saves compiling, until the vendor's libraries change", async () => {
  for (const key of [undefined, "serving_default"]) {
    const folders = { npuFolder: newNpuFolder(), cacheFolder: folderWith(), key };
    const load = () => runOnNpu([2, 3], { lastMultiple: 4 }, folders);
    assert.deepEqual(await load(), ["miss", 1]);
    assert.deepEqual(await load(), ["hit", 0]);
    writeFileSync(join(folders.npuFolder, "libcompiler.so"), "newer");
    assert.deepEqual(await load(), ["miss", 1]);
  }
});

test("a plugin for an older LiteRT is refused with the vendor's reason", async () => {
  const old = compileText("int LiteRtCreateCompilerPlugin(void) { return 0; }");
  const npuFolder = folderLinking({ "libLiteRtCompilerPlugin_Old.so": old });
  await assert.rejects(runOnNpu([3], {}, { npuFolder }), tenonError("UNSUPPORTED", "Please recompile"));
});
