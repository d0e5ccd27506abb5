import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { getModelInfo, Interpreter, ModelManager, Tensor } from "../../../../src/mod.ts";
import { assertAnswer, feedsFor } from "../../../support/branches.ts";
import { doubleFile, failEachCall, watched } from "../../../support/doubles/kit.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture, float, identity, negate, node, ramp, writeModel } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";
import { bitsOf, RUNTIMES, writeDlc } from "./dlc.ts";
import { branchesDlc, forkDlc, snpeDouble } from "./rows.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const configOf = (more) => ({ libraryPath: snpeDouble(), ...more });
const open = (source, config) => Interpreter.open(source, configOf(config));
const onDouble = (name, body) => test(`with a test double of SNPE: ${name}`, body);
const watch = (settings, action) => watched(snpeDouble(), settings, action);
/** The numbers that follow `prefix` among the double's counts. */
const counted = (counts, prefix) =>
  Object.keys(counts).flatMap((key) => (key.startsWith(prefix) ? Number(key.slice(prefix.length)) : []));

const oneLayer = (onnx, shape, more) => writeDlc(onnx, { inputs: { x: shape }, layers: { only: ["y"] }, ...more });

/** Only "negate" is read by another layer, and "square" is the last. */
function threeLayers(more) {
  const onnx = writeModel({
    inputs: { x: float(2) },
    outputs: { negated: float(2), size: float(2), squared: float(2) },
    nodes: [node("Neg", ["x"], ["negated"]), node("Abs", ["negated"], ["size"]), node("Mul", ["x", "x"], ["squared"])],
  });
  const layers = { negate: ["negated"], abs: ["size"], square: ["squared"] };
  return writeDlc(onnx, { inputs: { x: [2] }, layers, consumed: ["negated"], ...more });
}

const ALL = Object.keys(RUNTIMES);
const IN_BYTES = { x: [8, 1, 128] };

/** The accelerator and the device that are reported, and the runtimes that the double really gave layers to. */
async function placed(available, config, lacking, quantized) {
  const reported = [];
  const counts = await watch({ runtimes: bitsOf(available) }, async () => {
    await using model = await open(threeLayers({ lacking, quantized }), config);
    assertTensor(model.runSync([[3, -2]]).squared, [2], [9, 4]);
    reported.push(model.placement.accelerator, model.device.name);
  });
  return [
    ...reported,
    counted(counts, "built on ")
      .map((code) => ALL.find((name) => RUNTIMES[name] === code))
      .join(),
  ];
}

onDouble("outputs are all that nothing reads, or the tensors or layers that are named", () =>
  watch({}, async () => {
    async function outputsOf(snpe) {
      await using model = await open(threeLayers(), { snpe });
      const results = await model.run([[3, -2]]);
      return model.outputs.map(({ name }) => `${name} ${results[name].data}`);
    }
    const [negated, size, squared] = ["negated -3,2", "size 3,2", "squared 9,4"];
    assert.deepEqual(await outputsOf(undefined), [squared, size]);
    assert.deepEqual(await outputsOf({ outputs: ["size", "negated", "squared"] }), [size, negated, squared]);
    assert.deepEqual(await outputsOf({ outputLayers: ["negate", "abs"] }), [size, negated]);
    assert.deepEqual(await outputsOf({ outputs: "unconsumed" }), [squared, size]);

    for (const snpe of [{ outputs: ["abs"] }, { outputLayers: ["size"] }])
      await assert.rejects(
        outputsOf(snpe),
        invalid("outputs that were named", "snpe.outputLayers layers'", "error 204"),
      );
    await assert.rejects(outputsOf({ outputs: ["size"], outputLayers: ["abs"] }), invalid("not both"));
    await assert.rejects(outputsOf({ outputs: ["size", "size"] }), invalid('"size" twice'));
    for (const outputs of [[], "size", [""]]) await assert.rejects(outputsOf({ outputs }), invalid("snpe.outputs"));
  }),
);

onDouble("an output that the library leaves out without a word is an error", () =>
  watch({ dropsUnknownNames: 1 }, async () => {
    await assert.rejects(open(threeLayers(), { snpe: { outputs: ["size", "sise"] } }), invalid('no output "sise"'));
  }),
);

onDouble("accelerator and precision choose one runtime, and nothing falls back", async () => {
  assert.deepEqual(await placed(ALL, {}), ["cpu", "cpu", "cpu"]);
  assert.deepEqual(await placed(ALL, { accelerator: "gpu" }), ["gpu", "gpu", "gpu"]);
  assert.deepEqual(await placed(ALL, { accelerator: "gpu", precision: "float16" }), [
    "gpu",
    "gpu-float16",
    "gpu-float16",
  ]);
  assert.deepEqual(await placed(ALL, { accelerator: "dsp" }), ["dsp", "dsp", "dsp"]);
  assert.deepEqual(await placed(ALL, { accelerator: "npu" }), ["npu", "aip", "aip"]);
  assert.deepEqual(await placed(["cpu", "dsp"], { accelerator: "npu" }), ["npu", "dsp", "dsp"]);
  // With nothing named, it goes to the first that can run all of it.
  assert.deepEqual(await placed(ALL, {}, { abs: ["cpu"] }, IN_BYTES), ["dsp", "dsp", "dsp"]);

  await assert.rejects(
    placed(["cpu"], { accelerator: "dsp" }),
    unsupported('start dsp here; it has "cpu"', "tenon backends snpe"),
  );
  await assert.rejects(placed(ALL, { accelerator: "dsp" }, { abs: ["dsp"] }), unsupported("error 1009", "abs"));
  await assert.rejects(placed(ALL, { accelerator: "gpu" }, { abs: ["gpu"] }), unsupported("error 1009"));
  await assert.rejects(placed(ALL, {}, { abs: ALL }), unsupported(/cpu: .*\n +dsp: .*\n +aip: .*\n +gpu: /));
  for (const accelerator of [undefined, "dsp"])
    await assert.rejects(placed(ALL, { accelerator, precision: "float16" }), unsupported("except on the GPU"));
  await assert.rejects(placed(ALL, { accelerator: "gpu", precision: "bfloat16" }), unsupported("bfloat16"));
});

onDouble("a float32 model is computed in less only on a device that was named", async () => {
  const refusal = unsupported("float32 model in less", "name its accelerator");
  await assert.rejects(placed(ALL, {}, { abs: ["cpu"] }), refusal);
  for (const config of [
    { accelerator: "dsp" },
    { accelerator: "npu" },
    { accelerator: "gpu" },
    { snpe: { runtimes: ["dsp", "cpu"] } },
  ])
    await assert.rejects(placed(ALL, { ...config, precision: "float32" }), refusal);
  assert.deepEqual(await placed(ALL, { precision: "float32" }), ["cpu", "cpu", "cpu"]);
  assert.deepEqual(await placed(ALL, { accelerator: "dsp", precision: "float32" }, {}, IN_BYTES), [
    "dsp",
    "dsp",
    "dsp",
  ]);
});

onDouble("a cacheFolder keeps the DSP's init cache, for the outputs and the shapes that it was made for", async () => {
  const cacheFolder = folderWith();
  async function load(config, settings = {}, widths = [3]) {
    const seen = [];
    const { prepared = 0 } = await watch(settings, async () => {
      await using model = await open(forkDlc(), { accelerator: "dsp", cacheFolder, ...config });
      for (const width of widths) runResized(model, [1, 3, 3, width]);
      seen.push(model.placement.cache);
    });
    return [...seen, prepared];
  }
  await recorded("fatal", async () => assert.deepEqual(await load({}, { diskIsFull: 1 }), ["miss", 1]));
  assert.deepEqual(readdirSync(cacheFolder), []);
  assert.deepEqual(await load({}), ["miss", 1]);
  assert.deepEqual(await load({}), ["hit", 0]);
  assert.deepEqual(await load({}, {}, [7, 3]), ["hit", 1]);
  assert.deepEqual(await load({ snpe: { outputs: ["twice"] } }), ["miss", 1]);
  assert.deepEqual(await load({ accelerator: "cpu" }), ["unused", 0]);
});

onDouble(
  "a runtime order uses as few runtimes as it can, and the placement names the last that was needed",
  async () => {
    const config = { snpe: { runtimes: ["dsp", "gpu", "cpu"] } };
    assert.deepEqual(await placed(ALL, config), ["dsp", "dsp", "dsp"]);
    assert.deepEqual(await placed(["cpu", "gpu"], config), ["gpu", "gpu", "gpu"]);
    assert.deepEqual(await placed(ALL, config, { abs: ["dsp"] }), ["gpu", "dsp+gpu", "gpu,dsp"]);
    const none = { negate: ["dsp"], abs: ["dsp"], square: ["dsp"] };
    assert.deepEqual(await placed(["cpu", "dsp"], config, none), ["cpu", "dsp+cpu", "cpu"]);
    const half = { snpe: { runtimes: ["gpu-float16"] } };
    for (const more of [{}, { precision: "float16" }, { accelerator: "gpu" }])
      assert.deepEqual(await placed(ALL, { ...half, ...more }), ["gpu", "gpu-float16", "gpu-float16"]);

    await assert.rejects(placed(ALL, { ...config, accelerator: "dsp" }), unsupported('"gpu" with accelerator "dsp"'));
    await assert.rejects(
      placed(ALL, { ...half, precision: "float32" }),
      unsupported('"gpu-float16" with precision "float32"'),
    );
    await assert.rejects(placed(["cpu"], { snpe: { runtimes: ["aip", "dsp"] } }), unsupported("start aip or dsp"));
    for (const runtimes of [[], ["htp"], ["cpu", "cpu"]])
      await assert.rejects(placed(ALL, { snpe: { runtimes } }), invalid("snpe.runtimes"));
  },
);

onDouble("a performance profile is set or refused, and a manager's frequency is only a hint", async () => {
  const profilesOf = async (settings, opening) =>
    counted(await watch(settings, async () => (await opening()).close()), "profile ");
  const named = (performanceProfile) => () => open(forkDlc(), { snpe: { performanceProfile } });
  const names =
    "balanced high-performance power-saver system-settings sustained-high-performance burst low-power-saver high-power-saver low-balanced extreme-power-saver";
  for (const [code, name] of names.split(" ").entries()) assert.deepEqual(await profilesOf({}, named(name)), [code]);
  assert.deepEqual(await profilesOf({}, named(undefined)), []);
  await assert.rejects(profilesOf({ refusesProfile: 1 }, named("burst")), unsupported("profile was refused"));

  const path = doubleFile("fork.dlc", forkDlc());
  const managed = (frequency, snpe) => () => ModelManager.open([{ name: "m", path, frequency }], configOf({ snpe }));
  for (const [frequency, code] of Object.entries({ low: 2, medium: 0, high: 1 }))
    assert.deepEqual(await profilesOf({}, managed(frequency)), [code]);
  assert.deepEqual(await profilesOf({}, managed("low", { performanceProfile: "burst" })), [5]);
  assert.deepEqual(await profilesOf({ refusesProfile: 1 }, managed("high")), []);
});

onDouble("tensors keep their own types, and one that SNPE cannot describe is refused", () =>
  watch({}, async () => {
    for (const dtype of ["float16", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool"]) {
      await using model = await open(oneLayer(identity({ dtype, shape: [2, 3] }), [2, 3]));
      assert.deepEqual(model.inputs, [{ index: 0, name: "x", dtype, shape: [2, 3] }]);
      const x = Tensor.from(dtype === "bool" ? [1, 0, 0, 1, 1, 0] : [1, 2, 3, 4, 5, 100], [2, 3], { dtype });
      const { y } = await model.run({ x });
      assert.equal(y.dtype, dtype);
      assertTensor(y, [2, 3], x.data);
    }
    await using scalar = await open(oneLayer(negate(), []));
    assertTensor(scalar.runSync([[4]]).y, [], [-4]);
    await assert.rejects(
      open(oneLayer(identity({ dtype: "float64", shape: [1] }), [1])),
      unsupported('"x"', "element type"),
    );
    await assert.rejects(open(oneLayer(negate(2), [2], { open: ["y"] })), unsupported('"y" depends on the data'));
  }),
);

onDouble(
  "quantised tensors are native on the DSP and floats elsewhere, and keep their scale whatever SNPE used",
  async () => {
    for (const bits of [8, 16]) {
      const file = oneLayer(negate(4), [4], { quantized: { x: [bits, 0.5, 100], y: [bits, 0.25, 120] } });
      for (const choosesScale of [0, 1]) {
        await watch({ choosesScale }, async () => {
          await using model = await open(file, { accelerator: "dsp" });
          assert.deepEqual(
            [...model.inputs, ...model.outputs].map(({ dtype, quantization }) => [dtype, quantization]),
            [
              [`uint${bits}`, { scale: 0.5, zeroPoint: 100 }],
              [`uint${bits}`, { scale: 0.25, zeroPoint: 120 }],
            ],
          );
          assertTensor(model.runSync([[1, -2.5, 0, 50]]).y, [4], [-1, 2.5, 0, -30]);
          const x = Tensor.from([102, 95, 100, 0], [4], { dtype: `uint${bits}` });
          assertTensor(model.runSync({ x }, { native: true }).y, [4], [116, 130, 120, bits === 8 ? 255 : 320]);
        });
      }
      await watch({}, async () => {
        await using model = await open(file);
        assert.deepEqual(model.outputs, [{ index: 0, name: "y", dtype: "float32", shape: [4] }]);
        assertTensor(model.runSync([[0.125, -2.5, 0, 50]]).y, [4], [-0.125, 2.5, -0, -50]);
      });
    }
  },
);

function runResized(model, shape) {
  const values = ramp(
    shape.reduce((a, b) => a * b),
    1,
  );
  model.resizeInput("x", shape);
  assertTensor(
    model.runSync([values]).twice,
    shape,
    values.map((value) => 2 * value),
  );
}

onDouble("a new shape builds the network once, with the same options, and needs the file no more", async () => {
  const path = join(folderWith({ "fork.dlc": forkDlc() }), "fork.dlc");
  const counts = await watch({}, async () => {
    await using model = await open(path, {
      accelerator: "dsp",
      snpe: { outputs: ["twice"], performanceProfile: "burst" },
    });
    rmSync(path);
    for (const width of [3, 3, 7, 7, 3]) runResized(model, [1, 3, 3, width]);
    model.resizeInput("x", [0, 3, 3, 3]);
    assert.throws(() => model.runSync([new Float32Array(0)]), unsupported("no empty tensor"));
    runResized(model, [1, 3, 3, 3]);
  });
  const names = ["built on 2", "profile 5", "Snpe_SNPEBuilder_SetOutputTensors", "Snpe_SNPEBuilder_SetInputDimensions"];
  assert.deepEqual(
    names.map((name) => counts[name]),
    [3, 3, 3, 1],
  );
});

onDouble("it runs again after a shape that was refused, or that the library ignored", () =>
  recorded("fatal", async () => {
    for (const [ignoresResize, reason] of [
      [0, "error 106"],
      [1, 'gave "image" another shape'],
    ]) {
      await watch({ ignoresResize }, async () => {
        await using model = await open(branchesDlc());
        const [feeds, smaller] = [feedsFor({}), [1, 3, 4, 4]];
        for (const _ of [1, 2]) {
          model.resizeInput("image", smaller);
          assert.throws(
            () => model.runSync({ ...feeds, image: Tensor.alloc("float32", smaller) }),
            tenonError("BACKEND_FAILED", reason),
          );
        }
        model.resizeInput("image", feeds.image.shape);
        assertAnswer({}, model, "probs", model.runSync(feeds).probs);
      });
    }
  }),
);

onDouble("a file's version is reported, and a file for SNPE 1 or with a damaged directory is refused", async () => {
  await watch({}, async () => {
    const { format, backend, metadata } = await getModelInfo(forkDlc({ version: "3.1" }), configOf());
    assert.deepEqual([format, backend, metadata], ["dlc", "snpe", { version: "3.1", custom: {} }]);
    assert.deepEqual((await getModelInfo(forkDlc(), configOf())).metadata, { custom: {} });
    await assert.rejects(
      open(forkDlc({ format: 1 })),
      tenonError("INVALID_MODEL", "error 312", "Convert the model again"),
    );
  });

  // Qualcomm's own file is Zip64. It reaches the double, which cannot read it; no damaged form of it does.
  const real = readFileSync(fixture("branches/model.dlc"));
  const counts = await watch({}, async () => {
    await assert.rejects(open(real), tenonError("INVALID_MODEL", "error 300"));
    const filled = (from, to) => Buffer.from(real).fill(0xff, real.length - from, real.length - to);
    const holed = Buffer.concat([real.subarray(0, 500), real.subarray(600)]);
    for (const bytes of [
      real.subarray(0, -1),
      real.subarray(0, 9000),
      holed,
      filled(34, 26),
      filled(50, 42),
      filled(58, 50),
    ])
      await assert.rejects(open(bytes), tenonError("INVALID_MODEL", "truncated or damaged"));
  });
  assert.equal(counts.Snpe_DlContainer_OpenBuffer, 1);
});

const quantized = { x: [8, 1, 0], twice: [16, 1, 0] };
const PATHS = {
  "named tensors, a profile and a resize": {
    accelerator: "cpu",
    snpe: { outputs: ["twice"], performanceProfile: "burst" },
  },
  "named layers, quantised": { accelerator: "dsp", snpe: { outputLayers: ["both"] } },
  "unconsumed tensors": { accelerator: "dsp", snpe: { outputs: "unconsumed" } },
};

for (const [name, config] of Object.entries(PATHS)) {
  onDouble(`each call fails in turn, and leaks nothing, with ${name}`, () =>
    failEachCall(snpeDouble(), {
      source: forkDlc({ quantized }),
      config: configOf(config),
      survivable: /IsRuntimeAvailable|GetModelVersion/,
      async use(model) {
        assertNear(
          (await model.run([ramp(27)])).twice.data,
          ramp(27).map((value) => 2 * value),
          0,
        );
        runResized(model, [2, 1, 2, 2]);
      },
    }),
  );
}
