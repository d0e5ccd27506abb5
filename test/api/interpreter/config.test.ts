import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Interpreter } from "../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { float, negate, node, ramp, writeModel } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test, testUnless } from "../../support/test.ts";

/** What ONNX Runtime says as it loads, which shows the options that reached it. */
async function logOfLoading(bytes, config) {
  const records = await recorded("info", async () => (await Interpreter.open(bytes, config)).close());
  return records.map(({ message }) => message).join("\n");
}

test("a wrong or unknown option is refused by name", async () => {
  const cases = [
    [{ thread: 1 }, invalid('"thread"', "threads")],
    [{ threads: 0 }, invalid("threads")],
    [{ threads: 1.5 }, invalid("threads")],
    [{ backend: "torch" }, invalid('"torch"', '"onnx"')],
    [{ accelerator: "tpu" }, invalid('"tpu"')],
    [{ implementation: "fast" }, invalid("local", "remote")],
    [{ libraryPath: "" }, invalid("libraryPath")],
    [{ onnx: { optimisation: "all" } }, invalid('"optimisation"')],
    [{ onnx: { optimization: 3 } }, invalid("onnx.optimization")],
    [{ onnx: { providers: ["cpu", "cuda"] } }, invalid("last")],
    [{ onnx: { providers: ["cpu"] }, accelerator: "gpu" }, invalid('"gpu"', '"cpu"')],
    [{ onnx: { config: { key: null } } }, invalid("onnx.config")],
    ["fast", invalid("plain object")],
  ];
  for (const [config, expected] of cases) await assert.rejects(Interpreter.open(negate(1), config), expected);
});

test("ONNX Runtime's options reach it", async () => {
  const onnx = {
    optimization: "basic",
    arena: false,
    memoryPattern: false,
    config: { "session.intra_op.allow_spinning": 0 },
  };
  const text = await logOfLoading(negate(1), { threads: 3, onnx, backend: "onnx", implementation: "local" });
  for (const part of [
    "thread_pool_size: 3",
    "graph_optimization_level:1",
    "enable_cpu_mem_arena:0",
    "enable_mem_pattern:0",
    "intra_op.allow_spinning: 0",
  ]) {
    assert.ok(text.includes(part), `${part} is not in ${text}`);
  }
  await using model = await Interpreter.open(negate("n", 2), { onnx: { dimensions: { n: 4 }, providers: ["cpu"] } });
  assert.deepEqual(model.inputs[0].shape, [4, 2]);
});

test("an accelerator that is asked for runs the model or throws", async () => {
  const bytes = writeModel({
    inputs: { x: float(2) },
    outputs: { y: float(2) },
    nodes: [node("Add", ["x", "x"], ["y"])],
  });
  for (const config of [{ accelerator: "gpu" }, { onnx: { providers: ["cuda", "cpu"] } }]) {
    const model = await Interpreter.open(bytes, config).catch(
      (error) => void tenonError("UNSUPPORTED", /cuda|coreml|dml|gpu/i)(error),
    );
    if (!model) continue;
    assert.deepEqual([model.placement.accelerator, model.device.accelerator], ["gpu", "gpu"]);
    assertTensor(model.runSync([ramp(2, 1)]).y, [2], [2, 4]);
    await model.close();
  }
  for (const accelerator of ["npu", "dsp"])
    await assert.rejects(Interpreter.open(bytes, { accelerator }), tenonError("UNSUPPORTED", accelerator, '"cpu"'));
  const absent = process.platform === "darwin" ? "dml" : "coreml";
  await assert.rejects(
    Interpreter.open(bytes, { onnx: { providers: [absent] } }),
    tenonError("UNSUPPORTED", `"${absent}"`),
  );
});

testUnless(
  !existsSync("/usr/bin/taskset") && "needs taskset",
  "on one allowed core, a model is quiet, right and starts no pool",
  async () => {
    assert.equal(
      await runProgram("test/api/interpreter/threads.program.ts", [], {
        prefix: ["/usr/bin/taskset", "--cpu-list", "0"],
      }),
      "thread_pool_size: 1",
    );
  },
);
