// The NNRt delegate's options, resizing and failures, in real TFLites, over the test double of NNRt.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { nnrtDelegateLibrary } from "../../../src/api/backends/nnrt/delegate.ts";
import { runTask } from "../../../src/base/task.ts";
import { Interpreter, ModelManager, registerDelegate, Tensor } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assets } from "../../support/assets.ts";
import { assertRuns } from "../../support/branches.ts";
import { compileLibrary } from "../../support/compiler.ts";
import { failEachCall, watched } from "../../support/doubles/kit.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { fixture, floatsOf, negate } from "../../support/models.ts";
import { compare, feedsOf, nnrt, nnrtDouble, openOn } from "../../support/nnrt-delegate.ts";
import { folderWith } from "../../support/process.ts";
import { testWith } from "../../support/test.ts";
import { Net } from "../../support/tflite-net.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);

/** Three partitions, of 1, 3 and 2 nodes, with a NEG after each but the last. */
function split(shape = [1, 5, 4, 3], channels = 3) {
  const net = new Net();
  const convolve = (x, times) => (times ? convolve(net.convolution(x, { size: [3, 3], channels }), times - 1) : x);
  const negated = (x) => net.node("NEG", [x]);
  return [net, [convolve(negated(convolve(negated(convolve(net.input(shape), 1)), 3)), 2)]];
}

for (const library of ["tflite", "liteRt23", "liteRt22", "classicTflite"]) {
  const test = (name, body) => testWith([library], `${library}, with the test double of NNRt: ${name}`, body);

  test("a converted network gives the reference outputs, in float32 and in int8", async () => {
    for (const name of ["LiteRT 2.4", "LiteRT, int8"]) {
      const row = { ...ROWS[name], library, accelerator: "npu", steps: 2 };
      const counts = await watched(nnrtDouble(), {}, async () => {
        const { delegates, placement, device } = await assertRuns(row, undefined, { delegates: [nnrt()] });
        assert.deepEqual(
          delegates[0].nodes.filter(({ partition }) => partition !== 0),
          [],
        );
        assert.deepEqual(
          [placement.accelerator, device.name, delegates[0].device],
          ["npu", "double-npu", "double-npu"],
        );
      });
      assert.deepEqual(
        [counts.OH_NNCompilation_Build, counts.OH_NNExecutor_Construct, counts.OH_NNExecutor_RunSync],
        [1, 1, 1],
      );
    }
  });

  test("a resize compiles again, unless dimensions are dynamic, and a run never does", async () => {
    const net = new Net();
    const pooled = net.mean(
      net.node("NEG", [net.convolution(net.input([-1, -1, 4, 3]), { size: [3, 3], channels: 2 })]),
      [1],
      true,
    );
    const outputs = [net.dense(net.flatten(pooled, 8), { channels: 3 })];
    const sizes = [1, 1, 3, 3, 2];
    for (const dynamicDimensions of [false, true]) {
      const { counts, nodes } = await compare(library, net, outputs, { sizes, options: { dynamicDimensions } });
      assert.deepEqual(
        nodes.filter(({ reason }) => reason).map(({ operator }) => operator),
        ["NEG"],
      );
      assert.equal(counts.OH_NNExecutor_RunSync, 2 * sizes.length);
      // The classic library's XNNPACK has every delegate start again.
      if (library !== "classicTflite") assert.equal(counts.OH_NNCompilation_Build, dynamicDimensions ? 2 : 6);
    }
  });

  test("a resize leaves each node where it was", async () => {
    const net = new Net();
    const features = net.convolution(net.input([-1, 2, 2, 2]), { size: [1, 1], channels: 2 });
    const negated = net.node("NEG", [features]);
    const outputs = [net.arithmetic("ADD", features, negated), net.concatenate([features, negated], 3)];
    const { counts } = await compare(library, net, outputs, { sizes: [1, 3, 2, 1] });
    assert.equal(counts.nodes, 3 * 4);
  });

  test("a fixed shape can be resized too, and shapes that do not fit are an error that the next run survives", async () => {
    const net = new Net();
    const sum = net.arithmetic("ADD", net.input([2]), net.input([2]));
    await using model = await openOn(library, net.write(sum), { delegates: [nnrt()] });
    const add = (a, b) => {
      for (const [at, values] of [a, b].entries()) model.resizeInput(at, [values.length]);
      return model.runSync([a, b])[sum.name];
    };
    await recorded("fatal", () => assert.throws(() => add([1, 2, 3], [1, 2]), invalid("these shapes")));
    assertTensor(add([1, 2, 3], [10, 20, 30]), [3], [11, 22, 33]);
  });

  test("shapes that the CPU needs before a run are left to it", async () => {
    const net = new Net();
    const x = net.node("RELU", [net.input([-1, 2, 3])]);
    const { nodes } = await compare(library, net, [net.flatten(x, 6)], { settings: { lacks: 45 }, sizes: [1, 2] });
    assert.deepEqual(
      nodes.map(({ reason }) => reason?.match(/computes a shape|device/)[0]),
      [undefined, "computes a shape", "computes a shape", "computes a shape", "device"],
    );
  });

  test("failing each of NNRt's calls gives an error, and leaks no handle", async () => {
    const net = new Net("int8");
    const output = net.node("RELU", [net.transpose(net.dense(net.input([-1, 4]), { channels: 3 }), [1, 0])]);
    const options = {
      dynamicDimensions: true,
      float16: true,
      priority: "high",
      performanceMode: "low",
      cacheFolder: folderWith(),
    };
    await failEachCall(nnrtDouble(), {
      source: net.write(output),
      config: { libraryPath: assets[library], delegates: [nnrt(options)] },
      use: (model) => [1, 2].map((size) => model.runSync(feedsOf(net, size), { native: true })),
      // A parameter that an older NNRt refuses only leaves its node on the CPU. The classic library tries a load twice.
      survivable:
        library === "classicTflite"
          ? /^(?!.*(RunSync|GetDataBuffer|GetOutputShape))/
          : /_Destroy$|SetTensorType|AddOperation/,
    });
  });
}

const test = (name, body) => testWith(["tflite"], `with the test double of NNRt: ${name}`, body);
const [net, outputs] = split();
const open = (config) => Interpreter.open(net.write(...outputs), config);

testWith(["classicTflite"], "with the test double of NNRt: a shape may depend on the data", async () => {
  const graph = new Net();
  const found = graph.node("WHERE", [graph.input([4], "bool")], { shape: [-1, 1], dtype: "int64" });
  const twice = graph.arithmetic("ADD", found, found);
  await using model = await openOn("classicTflite", graph.write(twice), { delegates: [nnrt()] });
  for (const [flags, sums] of [
    [
      [0, 1, 0, 1],
      [2n, 6n],
    ],
    [[0, 0, 0, 0], []],
    [
      [1, 1, 1, 0],
      [0n, 2n, 4n],
    ],
  ])
    assertTensor(model.runSync([Tensor.from(flags, [4], { dtype: "bool" })])[twice.name], [sums.length, 1], sums);
  assert.equal(model.delegates[0].nodes[1].partition, 0);
});

test("a dense layer keeps its bias on OpenHarmony 4.1", async () => {
  const graph = new Net();
  const { counts } = await compare("tflite", graph, [graph.dense(graph.input([2, 5]), { channels: 3 })], {
    settings: { level: 11 },
  });
  assert.equal(counts.nodes, 1);
});

test("maxPartitions keeps the largest", async () => {
  for (const [maxPartitions, partitions] of [
    [1, "--000---"],
    [2, "--000-11"],
    [9, "0-111-22"],
  ]) {
    const { nodes, counts } = await compare("tflite", net, outputs, { options: { maxPartitions } });
    assert.equal(nodes.map(({ partition }) => partition ?? "-").join(""), partitions);
    assert.equal(counts.nodes, partitions.replaceAll("-", "").length);
    if (maxPartitions < 3) assert.match(nodes[0].reason, /not among the largest/);
  }
});

test("the device is the one that is named, or else the fastest kind", async () => {
  const cases = [
    [{}, {}, "double-npu", "npu"],
    [{ devices: 2 }, {}, "double-gpu", "gpu"],
    [{}, { device: "cpu" }, "nnrt-reference", "cpu"],
    [{}, { device: "apu" }, "double-npu", "npu"],
    [{}, { device: "double-gpu" }, "double-gpu", "gpu"],
    [{}, {}, "double-gpu", "gpu", { accelerator: "gpu" }],
  ];
  for (const [settings, options, name, accelerator, config] of cases) {
    const counts = await watched(nnrtDouble(), settings, async () => {
      await using model = await open({ delegates: [nnrt(options)], ...config });
      assert.deepEqual([model.device.name, model.placement.accelerator], [name, accelerator]);
    });
    assert.equal(counts[`device ${["gpu", "cpu", "npu"].indexOf(accelerator)}`], 3);
  }
  await assert.rejects(open({ delegates: [nnrt({ device: "tpu" })] }), unsupported('"tpu"', '"double-npu"'));
  await assert.rejects(
    open({ delegates: [nnrt({ device: "cpu" })], accelerator: "npu" }),
    unsupported("npu", "drives the cpu"),
  );
  await assert.rejects(open({ delegates: [nnrt()], accelerator: "dsp" }), tenonError("BACKEND_NOT_FOUND", "no dsp"));
});

test("the performance mode, the priority and float16 reach the device, or the load says that it lacks them", async () => {
  const delegates = [nnrt({ performanceMode: "extreme", priority: "low", float16: true })];
  await using exact = await open();
  const counts = await watched(nnrtDouble(), {}, async () => {
    await using model = await open({ delegates });
    const [got, wanted] = [model, exact].map((each) => each.runSync(feedsOf(net))[outputs[0].name].data);
    assertNear(got, wanted, 5e-3);
    assert.throws(() => assertNear(got, wanted, 1e-5));
  });
  assert.deepEqual([counts["performance 4"], counts["priority 1"], counts.float16], [3, 3, 3]);
  await watched(nnrtDouble(), { lacks_hints: 1 }, async () => {
    await recorded("fatal", () => assert.rejects(open({ delegates }), unsupported("lacks", "priority", "float16")));
    await (await open({ delegates: [nnrt()] })).close();
  });
});

test("a cache serves the next load, and never another partition, shape or model", async () => {
  const cacheFolder = join(folderWith(), "not yet", "there");
  const options = { cacheFolder, cacheToken: "net" };
  const loadings = [split(), split(), split([1, 4, 4, 3]), split(undefined, 2)];
  const used = [];
  for (const loading of loadings) {
    const { counts } = await compare("tflite", ...loading, { options });
    used.push([counts.cache_writes ?? 0, counts.cache_hits ?? 0]);
  }
  assert.deepEqual(used, [
    [3, 0],
    [0, 3],
    [3, 0],
    [3, 0],
  ]);
  assert.equal(readdirSync(cacheFolder).filter((name) => /^net-[\da-f]{16}$/.test(name)).length, 9);
  const blocked = { cacheFolder: join(folderWith({ file: "" }), "file", "cache") };
  await recorded("fatal", () =>
    assert.rejects(open({ delegates: [nnrt(blocked)] }), unsupported("cannot make the cache's folder")),
  );
});

test("without NNRt, or a device, it throws unless fallback is allowed", async () => {
  const absent = { libraryPath: folderWith() };
  await assert.rejects(open({ delegates: [nnrt(absent)] }), tenonError("BACKEND_NOT_FOUND", "NNRt"));
  for (const [settings, options, reason] of [
    [{}, absent, /no NNRt library/],
    [{ devices: 0 }, {}, /no npu/],
    [{}, { device: "tpu" }, /no device "tpu"/],
  ]) {
    const records = await recorded("warning", () =>
      watched(nnrtDouble(), settings, async () => {
        await using model = await open({ delegates: [nnrt(options, { fallback: true })], accelerator: "npu" });
        assert.deepEqual(
          [model.placement.accelerator, model.device.name, model.delegates[0].name],
          ["cpu", "cpu", "nnrt"],
        );
        assert.match(model.delegates[0].unavailable, reason);
        assert.deepEqual(model.runSync(feedsOf(net))[outputs[0].name].shape, [1, 5, 4, 3]);
      }),
    );
    assert.match(records.at(-1).message, /"nnrt" is left out/);
  }
});

test("a delegate that takes no node says so, and is an error if its accelerator was named", async () => {
  await watched(nnrtDouble(), { lacks: 8 }, async () => {
    const [{ message }] = await recorded("warning", async () => {
      await using model = await open({ delegates: [nnrt()] });
      assert.equal(model.placement.accelerator, "cpu");
    });
    assert.match(message, /took no node; CONV_2D stayed because the device does not support it/);
    await recorded("fatal", () =>
      assert.rejects(open({ delegates: [nnrt()], accelerator: "npu" }), unsupported("took no node")),
    );
  });
});

test("wrong delegates and options are refused", async () => {
  const cases = [
    [["other"], 'no delegate "other"'],
    ["nnrt", 'an array or "auto"'],
    [[{ name: "nnrt", library: "x.so" }], "not both"],
    [[nnrt({ enable_fp16: true })], 'no option "enable_fp16"'],
    [[nnrt({ maxPartitions: 0 })], "maxPartitions"],
    [[nnrt({ cacheFolder: "cache", cacheToken: "../up" })], "cacheToken"],
    [[nnrt({}, { fallback: "yes" })], "fallback"],
  ];
  for (const [delegates, part] of cases) await assert.rejects(open({ delegates }), invalid(part));
});

test("other vendors' delegates can be registered, named, and tried by rank", async () => {
  const [library, ours] = [
    compileLibrary(join(import.meta.dirname, "../../support/delegate.c")),
    await runTask(nnrtDelegateLibrary()),
  ];
  const adder = new Net();
  const x = adder.input([1]);
  const sum = adder.arithmetic("ADD", adder.arithmetic("ADD", x, x), x);
  const run = async (config) => {
    await using model = await Interpreter.open(adder.write(sum), config);
    const names = model.delegates.map(({ name, unavailable }) => (unavailable ? `no ${name}` : name));
    return {
      names,
      value: model.runSync([[1]])[sum.name].data[0],
      on: model.placement.accelerator,
      report: model.delegates.at(-1),
    };
  };
  using _ = registerDelegate({ name: "late", library: ours, rank: -1, options: { library: nnrtDouble() } });
  using __ = registerDelegate({ name: "adder", library, rank: 5, accelerator: "dsp", options: { extra: 100 } });
  using ___ = registerDelegate({ name: "missing", library: "libno-such-delegate.so", rank: 9 });
  assert.throws(() => registerDelegate({ name: "nnrt", library }), invalid("already"));

  const { report, ...automatic } = await run({ delegates: "auto" });
  assert.deepEqual(automatic, { names: ["no missing", "adder", "no nnrt", "late"], value: 103, on: "dsp" });
  assert.deepEqual(
    report.nodes.map(({ reason }) => reason),
    ["an earlier delegate has it", undefined],
  );
  assert.deepEqual((await run({ delegates: "auto", accelerator: "npu" })).names, ["no missing", "no nnrt", "late"]);
  assert.equal((await run({ delegates: [{ name: "adder", options: { extra: 10 } }] })).value, 13);
  await assert.rejects(run({ delegates: ["missing"] }), tenonError("BACKEND_NOT_FOUND", "libno-such-delegate.so"));
  await using other = await Interpreter.open(negate(1), { delegates: "auto" });
  assert.deepEqual(other.delegates, []);
});

test("a manager's instances batch through it, and never call NNRt at the same time", async () => {
  const [batched, [output]] = split([-1, 16, 16, 3]);
  const data = batched.write(output);
  await using plain = await Interpreter.open(data);
  const counts = await watched(nnrtDouble(), {}, async () => {
    const delegates = [nnrt({ dynamicDimensions: true })];
    await using manager = await ModelManager.open([
      { name: "m", data, delegates, instances: 2, batching: { maxBatch: 3 } },
    ]);
    const all = await Promise.all(Array.from({ length: 20 }, () => manager.process(feedsOf(batched))));
    for (const results of all)
      assertNear(results[output.name].data, plain.runSync(feedsOf(batched))[output.name].data, 1e-5);
  });
  assert.deepEqual([counts.OH_NNCompilation_Build, counts.overlaps], [6, undefined]);
});

/** Two models whose nodes have the same numbers, of which the delegate takes different ones. */
function resizable() {
  const [first, second] = [new Net(), new Net()];
  const rectified = first.node("RELU", [first.input([-1, 2])]);
  const negated = second.node("NEG", [second.input([-1, 2])]);
  return {
    "first.tflite": first.write(
      first.concatenate([rectified, first.node("NEG", [first.arithmetic("ADD", rectified, rectified, "unit")])], 1),
    ),
    "second.tflite": second.write(second.node("NEG", [second.node("RELU", [negated])])),
  };
}

testWith(["pythonLiteRt"], "with the test double of NNRt: LiteRT's Python package loads the delegate", async () => {
  const script = join(import.meta.dirname, "delegate.py");
  // Behind this one, each resize has the graph offered again.
  const fixedShapes = compileLibrary(join(import.meta.dirname, "../../support/delegate.c"));
  const given = [
    await runTask(nnrtDelegateLibrary()),
    nnrtDouble(),
    fixture("branches"),
    folderWith(resizable()),
    fixedShapes,
  ];
  const { probs, nodes, refusal, resized } = JSON.parse(
    execFileSync("python3", [script, ...given], {
      stdio: "pipe",
      env: { ...process.env, PYTHONPATH: dirname(assets.pythonLiteRt) },
    }),
  );
  assertNear(probs, floatsOf("branches/probs.f32"), 1e-5);
  assert.ok(nodes >= 9, `${nodes} nodes ran`);
  assert.deepEqual(resized, [[1, 3, 2, 1].map((size) => [size, 4]), [1, 3, 2, 1].map((size) => [size, 2])]);
  assert.match(refusal, /priority cannot be "urgent"/);
});
