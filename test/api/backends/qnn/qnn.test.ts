import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assets } from "../../../support/assets.ts";
import { assertAnswer, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { fixture } from "../../../support/models.ts";
import { folderWith, runProgram } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const [HTP, DLC] = ["QNN's HTP emulator", "QNN's HTP emulator, DLC"];
const row = ROWS[HTP];
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const here = (name) => join(import.meta.dirname, name);
const inOwnProcess = async (name, configs, env) =>
  (
    await runProgram(
      "test/api/backends/qnn/qnn.program.ts",
      [name, ...configs.map((config) => JSON.stringify(config))],
      { env },
    )
  ).split("\n");

testWith(
  ["qnn"],
  "QNN reports its devices and quantisation, and a context binary goes only where it was compiled for",
  async () => {
    await using model = await openBranches(row, undefined, { accelerator: "dsp" });
    assert.deepEqual(
      [model.device, model.placement.accelerator],
      [{ name: "htp", accelerator: "npu", id: 0, type: 0, cores: [0] }, "dsp"],
    );
    assert.deepEqual(model.outputs[0].quantization, { scale: Math.fround(0.0313798115), zeroPoint: 134 });
    await assert.rejects(openBranches(row, undefined, { accelerator: "gpu" }), unsupported("compiled for the HTP"));
    await assert.rejects(openBranches(row, fixture("branches/model.qnn-cpu.bin")), unsupported("compiled for the CPU"));
  },
);

testWith(["qnn"], "a QNN context binary can have several graphs", async () => {
  const results = [];
  for (const graph of [0, 1]) {
    await using model = await Interpreter.open(fixture("fork/two-graphs.qnn.bin"), { graph });
    assert.deepEqual(
      model.graphs.map(({ inputs }) => inputs[0].name),
      ["x", "shrunk"],
    );
    results.push([...Object.values(model.runSync([[-1, 2, -3, 4]]))[0].data]);
  }
  assert.deepEqual(results, [
    [0, 2, 0, 4],
    [1, -2, 3, -4],
  ]);
});

testWith(
  ["qnn"],
  "with a test double of a model .so: it runs on the real emulator, but only if native code is allowed",
  async () => {
    const library = compileLibrary(here("model.c"));
    const qnn = { allowNativeCode: true };
    await assert.rejects(Interpreter.open(library), invalid("native code", "allowNativeCode"));
    assert.doesNotMatch(readFileSync("/proc/self/maps", "utf8"), new RegExp(dirname(library)));
    for (const [graph, name, values] of [
      ["rectify", "y", [0, 2, 0, 4]],
      ["negate", "b", [1, -2, 3, -4]],
    ]) {
      await using model = await Interpreter.open(library, { graph, qnn });
      assertTensor((await model.run([[-1, 2, -3, 4]]))[name], [1, 4], values);
    }
    await assert.rejects(Interpreter.open(readFileSync(library), { qnn }), unsupported("from memory"));
    const cut = join(folderWith({ "cut.so": readFileSync(library).subarray(0, 5000) }), "cut.so");
    await assert.rejects(Interpreter.open(cut, { qnn }), tenonError("INVALID_MODEL", "truncated"));
    await assert.rejects(
      Interpreter.open(compileLibrary(here("../../../support/probe.c")), { qnn }),
      tenonError("INVALID_MODEL", "QnnModel_composeGraphs"),
    );
  },
);

testWith(
  ["qnn"],
  "with a test double of a model .so: an output that has a scale for each channel is real values",
  async () => {
    const library = compileLibrary(here("model.c"), "-DPER_AXIS");
    await using model = await Interpreter.open(library, { qnn: { allowNativeCode: true } });
    assertTensor((await model.run([[-1, 2, 6, 4]])).y, [1, 4], [0, 4, 2, 16]);
  },
);

testWith(["qnn"], "QNN takes custom devices, performance modes and a batch size", async () => {
  const { devices } = await assertRuns(row, undefined, {
    qnn: { performanceMode: "burst", devices: [{ id: 0, cores: [0] }] },
  });
  await assertRuns(row, undefined, {
    qnn: { performanceMode: "power-saver", devices: devices.filter(({ name }) => name === "htp") },
  });
  for (const device of [{ id: 5 }, { id: 0, cores: [3] }])
    await assert.rejects(
      openBranches(row, undefined, { qnn: { devices: [device] } }),
      unsupported("device 0 with cores [0]"),
    );
  await assert.rejects(
    openBranches(row, undefined, { accelerator: "gpu", qnn: { performanceMode: "burst" } }),
    unsupported("for the HTP"),
  );
  await assert.rejects(openBranches(row, undefined, { qnn: { sharedBuffer: true } }), unsupported("libcdsprpc.so"));

  await using model = await openBranches(row, undefined, { qnn: { batchSize: 2 } });
  const batched = Object.entries(feedsFor(row)).map(([name, { data, shape }]) => [
    name,
    Tensor.from([...data.map(() => 0), ...data], [2, ...shape.slice(1)]),
  ]);
  const { probs } = model.runSync(Object.fromEntries(batched));
  assertAnswer(row, model, "probs", Tensor.from(probs.data.subarray(10), [1, 10]));
  assert.notDeepEqual(probs.data.subarray(0, 10), probs.data.subarray(10));
});

testWith(["qnn", "qnnCpu"], "the highest QNN wins, a version can be named, and a process gets only one", async () => {
  const named = (version) => ({ qnn: { version } });
  const refusal = (version) => new RegExp(`^BACKEND_NOT_FOUND.*only one QNN, and this one has ${version}`);
  const newest = await inOwnProcess(DLC, [{}, named("2.51"), named("2.47"), named("2.5"), {}]);
  assert.deepEqual([newest[0], newest[1], newest[4]], Array(3).fill("2.51 htp"));
  assert.match(newest[2], refusal("2.51"));
  assert.match(newest[3], /version 2\.51\.0\.\d+, not 2\.5 /);
  const older = await inOwnProcess(DLC, [named("2.47"), {}, named("2.3.0"), named("2.51")]);
  assert.deepEqual(older.slice(0, 3), Array(3).fill("2.47 cpu"));
  assert.match(older[3], refusal("2.47"));
  assert.match((await inOwnProcess(HTP, [{ libraryPath: assets.qnnCpu }]))[0], /^INVALID_MODEL.*newer QNN/);
});

testWith(
  ["qnn"],
  "with a test double of a board: an SDK's skel libraries are found, and shared buffers and clocks are set",
  async () => {
    const real = dirname((await assertRuns(row)).placement.library);
    const target = process.arch === "arm64" ? "aarch64-oe-linux-gcc11.2" : "x86_64-linux-clang";
    const htp = {
      devices: [{ soc_id: 35, cores: [{ core_id: 0, perf_profile: "high_performance", rpc_control_latency: 100 }] }],
      graphs: [{ vtcm_mb: 2 }],
    };
    const sdk = folderWith({
      [`lib/${target}/libQnnHtp.so`]: readFileSync(
        compileLibrary(here("board.c"), `-DREAL_HTP="${real}/libQnnHtp.so"`, "-ldl"),
      ),
      "rpc/libcdsprpc.so": readFileSync(compileLibrary(here("board.c"))),
      "lib/hexagon-v68/unsigned/libQnnHtpV68Skel.so": "",
      "lib/hexagon-v73/unsigned/libQnnHtpV73Skel.so": "",
      "config/outer.json": `\ufeff${JSON.stringify({ backend_extensions: { shared_library_path: "unused.so", config_file_path: "htp.json" } })}\r\n`,
      "config/htp.json": JSON.stringify(htp),
      "config/odd.json": JSON.stringify({ devices: [{ pd_session: "signed" }] }),
      "config/cut.json": "{",
    });
    symlinkSync(join(real, "libQnnSystem.so"), join(sdk, "lib", target, "libQnnSystem.so"));
    const from = (file, more) => ({ qnn: { extensionConfig: join(sdk, "config", file), ...more } });
    const libraryPath = join(sdk, "lib", target);
    const configs = [
      { qnn: { sharedBuffer: true } },
      from("outer.json"),
      from("htp.json", { performanceMode: "balanced" }),
    ];
    const env = { ADSP_LIBRARY_PATH: "/mine", LD_LIBRARY_PATH: `${join(sdk, "rpc")}:${real}` };
    assert.deepEqual(
      await inOwnProcess(
        HTP,
        configs.map((config) => ({ libraryPath, ...config })),
        env,
      ),
      [
        `skels: ${sdk}/lib/hexagon-v73/unsigned;${sdk}/lib/hexagon-v68/unsigned;/mine`,
        ...["shared image", "shared skip", "shared features", "shared probs", "2.51 htp"],
        ...["clocks: own client, scaling 0, sleep 100, bus 80, core 80", "option 2: 100", "2.51 htp"],
        ...["clocks: own client, scaling 1, sleep 1000, bus 70, core 70", "option 2: 100", "2.51 htp"],
      ],
    );
    await assert.rejects(openBranches(row, undefined, from("odd.json")), unsupported("odd.json", '"pd_session"'));
    await assert.rejects(openBranches(ROWS[DLC], undefined, from("htp.json")), unsupported('"graphs"'));
    for (const file of ["cut.json", "absent.json"])
      await assert.rejects(openBranches(row, undefined, from(file)), invalid(file));
  },
);
