// How each provider is asked for an accelerator, a precision and a cache. These run against a TEST DOUBLE, which only
// writes that down: no provider here has computed anything.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Interpreter } from "../../../../src/mod.ts";
import * as ort from "../../../../src/onnxruntime.ts";
import { compileLibrary, compileText } from "../../../support/compiler.ts";
import { invalid, tenonError } from "../../../support/expect.ts";
import { identity, negate } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { test, testUnless } from "../../../support/test.ts";

let compiled: string | undefined;

/** `build` is a release, such as 20, or one for a Mac, such as "20-mac". */
function doubleOf(build, folder?) {
  if (!compiled) {
    using model = Interpreter.openSync(negate(1));
    const real = `-DREAL_LIBRARY=${JSON.stringify(model.placement.library)}`;
    compiled = compileLibrary(join(import.meta.dirname, "providers/double.c"), real, "-ldl");
  }
  const library = join(folder ?? dirname(compiled), `${build}.so`);
  if (!existsSync(library)) copyFileSync(compiled, library);
  rmSync(`${library}.txt`, { force: true });
  return library;
}

/** Gives each provider's name and options. */
const notesOf = (library) =>
  readFileSync(`${library}.txt`, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split("\t"))
    .map(([name, ...options]) => [name, Object.fromEntries(options.map((option) => option.split(/=(.*)/, 2)))]);

/** Gives where the model is said to run, and then each provider's name and options. */
async function asked(build, { providers, ...config }, bytes = negate(1)) {
  const libraryPath = doubleOf(build);
  await using model = await Interpreter.open(bytes, { ...config, libraryPath, onnx: { providers } });
  return [model.placement.accelerator, ...notesOf(libraryPath).flat()];
}

async function assertAsked(cases) {
  for (const [build, config, ...expected] of cases)
    assert.deepEqual(await asked(build, config), expected, `${JSON.stringify(config)} on ${build}`);
}

const assertRefused = (build, config, ...parts) =>
  assert.rejects(asked(build, config), tenonError("UNSUPPORTED", ...parts));

const [gpu, npu, half] = [{ accelerator: "gpu" }, { accelerator: "npu" }, { precision: "float16" }];
const named = (name, options?) => ({ providers: [{ name, options }] });

test("CUDA keeps float32, unless a precision or its own option allows TF32", () =>
  assertAsked([
    [31, gpu, "gpu", "CUDA", { use_tf32: "0" }],
    [
      18,
      { ...named("cuda", { device_id: 1 }), precision: "float32" },
      "gpu",
      "CUDA",
      { use_tf32: "0", device_id: "1" },
    ],
    [31, { ...gpu, ...half }, "gpu", "CUDA", { use_tf32: "1" }],
    [31, { ...gpu, precision: "bfloat16" }, "gpu", "CUDA", { use_tf32: "1" }],
    [31, named("cuda", { use_tf32: 1 }), "gpu", "CUDA", { use_tf32: "1" }],
  ]));

test("a provider that has no option against TF32 gets NVIDIA's variable, in the process that has the model", async () => {
  const variableFor = async (build, config) => {
    const [, , options] = await asked(build, { ...config, implementation: "isolated" });
    return options.NVIDIA_TF32_OVERRIDE;
  };
  assert.equal(await variableFor(31, named("tensorrt")), "0");
  assert.equal(await variableFor(17, gpu), "0");
  assert.equal(await variableFor(31, gpu), undefined);
  assert.equal(await variableFor(31, { ...named("tensorrt"), ...half }), undefined);
});

testUnless(
  process.platform !== "linux" && "needs Linux",
  "NVIDIA's libraries in an install load before the provider, each after those that it needs",
  async () => {
    const folder = folderWith({ SHA256SUMS: "" });
    // Neither knows where the other is, as the provider does not.
    const link = (name, ...flags) =>
      copyFileSync(compileText("int any;", `-Wl,-soname,${name}`, ...flags), join(folder, name));
    link("libcublasLt.so.99");
    link("libcublas.so.99", "-Wl,--no-as-needed", join(folder, "libcublasLt.so.99"));
    const config = { ...gpu, libraryPath: doubleOf(31, folder) };
    await (await Interpreter.open(negate(1), config)).close();
    assert.equal(notesOf(config.libraryPath)[0][0], "CUDA");

    writeFileSync(
      join(folder, "libcudnn.so.99"),
      "This is not a library, and it is long enough for a loader to see that.",
    );
    await assert.rejects(
      Interpreter.open(negate(1), { ...config, onnx: { providers: ["cuda"] } }),
      tenonError("UNSUPPORTED", "CUDA provider cannot start", "libcudnn.so.99"),
    );
  },
);

test("Core ML keeps float32 on the GPU, and the Neural Engine is the npu", async () => {
  const options = (MLComputeUnits, ModelFormat) => ["CoreML", { MLComputeUnits, ModelFormat }];
  await assertAsked([
    ["21-mac", gpu, "gpu", ...options("CPUAndGPU", "MLProgram")],
    ["31-mac", named("coreml"), "gpu", ...options("CPUAndGPU", "MLProgram")],
    ["31-mac", { ...gpu, ...half }, "gpu", ...options("CPUAndGPU", "NeuralNetwork")],
    ["31-mac", { ...npu, ...half }, "npu", ...options("CPUAndNeuralEngine", "NeuralNetwork")],
    ["31-mac", named("coreml", { MLComputeUnits: "CPUOnly" }), "cpu", ...options("CPUOnly", "MLProgram")],
    [
      "31-mac",
      named("coreml", { MLComputeUnits: "CPUAndNeuralEngine" }),
      "npu",
      ...options("CPUAndNeuralEngine", "NeuralNetwork"),
    ],
  ]);
  const inFloat16 = identity({ dtype: "float16", shape: [1] });
  assert.deepEqual(await asked("31-mac", npu, inFloat16), ["npu", ...options("CPUAndNeuralEngine", "MLProgram")]);
  await assertRefused("31-mac", npu, "Neural Engine", 'precision: "float16"');
  await assertRefused("31-mac", { ...gpu, precision: "bfloat16" }, "bfloat16", "coreml");
  await assertRefused("31-mac", { accelerator: "dsp" }, "no provider for the dsp", "1.31.0");
  await assert.rejects(
    asked("31-mac", { ...gpu, ...named("coreml", { MLComputeUnits: "CPUOnly" }) }),
    invalid('"gpu"', "drives the cpu"),
  );
});

test("Core ML and MIGraphX start on releases whose generic call does not know them", async () => {
  await assertAsked([
    ["20-mac", gpu, "gpu", "CoreML", { argument: `${0x30}` }],
    ["18-mac", gpu, "gpu", "CoreML", { argument: `${0x10}` }],
    ["17-mac", { ...gpu, ...half }, "gpu", "CoreML", { argument: "0" }],
    ["17-mac", { ...npu, ...half }, "npu", "CoreML", { argument: "4" }],
    [
      "20-mac",
      named("coreml", { EnableOnSubgraphs: 1, MLComputeUnits: "ALL" }),
      "gpu",
      "CoreML",
      { argument: `${0x12}` },
    ],
    [22, named("migraphx", { device_id: 2 }), "gpu", "MIGraphX", { argument: "2" }],
    [17, named("migraphx"), "gpu", "MIGraphX", { argument: "0" }],
    [23, named("migraphx", { device_id: 2 }), "gpu", "MIGraphX", { device_id: "2" }],
  ]);
  await assertRefused("17-mac", gpu, "MLProgram", "before 1.18", 'precision: "float16"');
  await assertRefused("20-mac", named("coreml", { ProfileComputePlan: 1 }), "ProfileComputePlan", "before 1.21");
  await assertRefused(22, named("migraphx", { migraphx_fp16_enable: 1 }), "migraphx_fp16_enable", "1.22.0");
  await assertRefused(22, { ...named("migraphx"), ...half }, "float16");
});

test("each other provider keeps float32 where it has it, and lowers it only when asked", async () => {
  const htp = { backend_path: "libQnnHtp.so" };
  await assertAsked([
    [31, { ...named("tensorrt"), ...half }, "gpu", "TensorRT", { trt_fp16_enable: "1" }],
    [23, { ...named("tensorrt"), precision: "bfloat16" }, "gpu", "TensorRT", { trt_bf16_enable: "1" }],
    [
      31,
      { providers: ["tensorrt", "cuda", "dnnl", "cpu"], ...half },
      "gpu",
      "TensorRT",
      { trt_fp16_enable: "1" },
      "CUDA",
      { use_tf32: "1" },
      "Dnnl",
      {},
    ],
    [31, { ...named("migraphx"), ...half }, "gpu", "MIGraphX", { migraphx_fp16_enable: "1" }],
    [31, named("openvino"), "cpu", "OpenVINO", { device_type: "CPU", precision: "FP32" }],
    [31, { ...named("openvino"), ...gpu }, "gpu", "OpenVINO", { device_type: "GPU", precision: "FP32" }],
    [
      31,
      { ...named("openvino", { device_type: "GPU.1" }), ...half },
      "gpu",
      "OpenVINO",
      { device_type: "GPU.1", precision: "FP16" },
    ],
    [17, { ...named("openvino"), ...gpu }, "gpu", "OpenVINO", { device_type: "GPU_FP32" }],
    [31, named("cann"), "npu", "CANN", { precision_mode: "must_keep_origin_dtype" }],
    [31, { accelerator: "dsp" }, "dsp", "QNN", htp],
    [31, { ...named("qnn"), ...half }, "npu", "QNN", { ...htp, enable_htp_fp16_precision: "1" }],
    [31, named("qnn", { backend_type: "gpu" }), "gpu", "QNN", { backend_type: "gpu" }],
  ]);
  await assertRefused(22, { ...named("tensorrt"), precision: "bfloat16" }, "bfloat16");
  await assertRefused(31, { ...named("dnnl"), ...half }, "float16", "dnnl");
  await assertRefused(31, { ...named("openvino"), ...npu, precision: "float32" }, "only float16");
  await assertRefused(31, { ...named("qnn", { soc_model: 57 }), precision: "float32" }, "only float16");
});

test("any provider in the build can be named, in any of its spellings", async () => {
  for (const name of ["novel", "Novel", "NovelExecutionProvider"])
    assert.deepEqual((await asked(31, named(name, { a: 1 }))).slice(1), ["NovelExecutionProvider", { a: "1" }]);
  assert.equal((await asked(31, named("CUDAExecutionProvider")))[1], "CUDA");
  for (const name of ["tpu", "constructor"])
    await assertRefused(31, named(name), `no "${name}" provider`, '"novel"', "31.so");
  await assert.rejects(asked(31, named("")), invalid("provider's name"));
});

test("a plugin gets its best device, or that of the accelerator", async () => {
  const plugin = (options?) => ({ providers: [{ name: "openvino", library: doubleOf(17), options }] });
  const configOf = (config) => ({ load_config: JSON.stringify(config) });
  const [f32, f16] = ["f32", "f16"].map((INFERENCE_PRECISION_HINT) => ({ INFERENCE_PRECISION_HINT }));
  await assertAsked([
    [31, plugin(), "gpu", "plugin on the GPU", configOf({ GPU: f32 })],
    [31, { ...plugin(), ...half }, "gpu", "plugin on the GPU", configOf({ GPU: f16 })],
    [
      31,
      { ...plugin(configOf({ CPU: { NUM_STREAMS: "1" } })), accelerator: "cpu" },
      "cpu",
      "plugin on the CPU",
      configOf({ CPU: { ...f32, NUM_STREAMS: "1" } }),
    ],
  ]);
  await assertRefused(31, { ...plugin(), ...npu }, "finds no npu");
  await assertRefused(21, plugin(), "1.22 or later", "1.21.0");
  await assert.rejects(asked(31, plugin({ load_config: "{" })), invalid("load_config"));
  await assert.rejects(
    asked(30, { providers: [{ name: "other", library: doubleOf(17) }] }),
    invalid("is named OpenVINOExecutionProvider"),
  );
});

test("a provider that keeps what it compiles is given a folder in cacheFolder, unless it has its own", async () => {
  const cacheFolder = folderWith();
  for (const [name, key] of [
    ["tensorrt", "trt_engine_cache_path"],
    ["coreml", "ModelCacheDirectory"],
    ["openvino", "cache_dir"],
    ["migraphx", "migraphx_model_cache_dir"],
  ]) {
    const optionsOf = async (config) => (await asked(31, { ...half, ...gpu, ...config }))[2];
    assert.equal((await optionsOf(named(name)))[key], undefined);
    const options = await optionsOf({ ...named(name), cacheFolder });
    assert.ok(options[key].startsWith(cacheFolder), options[key]);
    assert.equal(options.trt_engine_cache_enable, name === "tensorrt" ? "1" : undefined);
    assert.equal((await optionsOf({ ...named(name, { [key]: "own" }), cacheFolder }))[key], "own");
  }
  for (const config of [{}, { ...gpu, libraryPath: doubleOf(31) }, { ...gpu, libraryPath: doubleOf("20-mac") }]) {
    await using model = await Interpreter.open(negate(1), { ...config, cacheFolder });
    assert.equal(model.placement.cache, "unused");
  }
});

test("the drop-in's coreMlFlags mean what they do in onnxruntime-node", async () => {
  const optionsFor = async (build, given) => {
    const libraryPath = doubleOf(build);
    const options = { executionProviders: [{ name: "coreml", ...given }], tenon: { libraryPath } };
    await (await ort.InferenceSession.create(negate(1), options)).release();
    return notesOf(libraryPath)[0][1];
  };
  for (const coreMlFlags of [0, 1, 2, 4, 8, 0x10, 0x14, 0x20, 0x3a])
    assert.deepEqual(await optionsFor("20-mac", { coreMlFlags }), { argument: `${coreMlFlags}` });
  assert.deepEqual(await optionsFor("31-mac", { coreMlFlags: 0x1c }), {
    MLComputeUnits: "CPUAndNeuralEngine",
    ModelFormat: "MLProgram",
    EnableOnSubgraphs: "0",
    RequireStaticInputShapes: "1",
  });
  assert.equal((await optionsFor("31-mac", {})).ModelFormat, "MLProgram");
  for (const coreMlFlags of [5, 0x40, -1, "4"])
    await assert.rejects(optionsFor("31-mac", { coreMlFlags }), /coreMlFlags/);
});
