// What is particular to TNN.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { cleanProto, descriptor } from "../../../../src/api/backends/tnn/descriptor.ts";
import { Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { openBranches } from "../../../support/branches.ts";
import { invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture } from "../../../support/models.ts";
import { test, testWith } from "../../../support/test.ts";

test("a .tnnproto file is the same however it was saved, and what would crash TNN is refused", () => {
  const text = readFileSync(fixture("branches/model.tnnproto"), "utf8");
  assert.equal(cleanProto(text.replaceAll("\n", "  \r\n\r\n")), text);
  const faults = [
    ['"features probs ,"', '"features scores ,"', 'no layer makes its output "scores"'],
    ["Softmax n10 1 1 t9 probs 1", "Softmax n10 1 1 t9", "is not whole"],
    ['"11 ,"', '"12 ,"', "truncated"],
  ];
  for (const [before, after, cause] of faults)
    assert.throws(() => cleanProto(text.replace(before, after)), tenonError("INVALID_MODEL", cause));
});

test("TNN is given no decrypted model on CUDA, and no cache in the caller's process", async () => {
  const gpus = (...names) => names.map((name, type) => ({ name, type, accelerator: "gpu" }));
  const plan = (settings) =>
    descriptor.plan({ title: "TNN", accelerator: "gpu", options: {}, devices: gpus("cuda", "opencl"), ...settings })
      .attempts;
  assert.deepEqual(
    plan({ isDecrypted: true }).map(({ device }) => device.name),
    ["opencl"],
  );
  assert.throws(() => plan({ isDecrypted: true, devices: gpus("cuda") }), tenonError("UNSUPPORTED", "plain weights"));
  for (const isApart of [false, true]) {
    const records = await recorded("warning", () =>
      assert.equal(plan({ isApart, options: { cacheFolder: "kept" } })[0].cache?.folder, isApart ? "kept" : undefined),
    );
    assert.equal(records.filter(({ message }) => message.includes("tnn.cacheFolder")).length, isApart ? 0 : 1);
  }
});

testWith(["tnn"], "TNN is never given other channels than its weights have", async () => {
  await using model = await openBranches(ROWS.tnn);
  model.resizeInput("image", [1, 17, 13, 17]);
  const feeds = [Tensor.alloc("float32", [1, 17, 13, 17]), Tensor.alloc("float32", [1, 6, 7, 9])];
  assert.throws(() => model.runSync(feeds), invalid('"image" must have 3 channels'));
});
