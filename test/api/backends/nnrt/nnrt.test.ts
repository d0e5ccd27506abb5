// The nnrt backend, against a TEST DOUBLE of OpenHarmony's runtime.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Board } from "../../../../src/api/backends/board.ts";
import { inspectNnrt } from "../../../../src/api/backends/nnrt/board.ts";
import { Interpreter, ModelManager, Tensor } from "../../../../src/mod.ts";
import { compileText } from "../../../support/compiler.ts";
import { doubleFile, failEachCall, watched } from "../../../support/doubles/kit.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { float, identity, negate, node, ramp, sumAndDifference, writeModel } from "../../../support/models.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";
import { NNRT_DEVICES, nnrtDouble, writeOfflineModel } from "./rows.ts";

const testOnDouble = (name, body) => test(`nnrt, on its test double, ${name}`, body);
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const configWith = (more) => ({ backend: "nnrt", libraryPath: nnrtDouble(), ...more });
const open = (onnx, config, file) => Interpreter.open(writeOfflineModel(onnx, file), configWith(config));
const onDouble = (settings, action) => watched(nnrtDouble(), settings, action);
const only = (counts, pattern) => Object.fromEntries(Object.entries(counts).filter(([name]) => pattern.test(name)));
const HINTS = /^(performance|priority|float16|extension)/;

async function assertNegates(config, file) {
  await using model = await open(negate(2), config, file);
  assertTensor(model.runSync({ x: Float32Array.of(1, -2) }).y, [2], [-1, 2]);
  return model.device;
}

/** Its output has the square of its input's length. */
const outer = writeModel({
  inputs: { x: float("n", 1) },
  outputs: { y: float("n", "n") },
  nodes: [node("Transpose", ["x"], ["t"]), node("Mul", ["x", "t"], ["y"])],
});
const column = (length) => ({ x: Tensor.from(ramp(length, 1), [length, 1]) });

function assertOuter(model, length) {
  const wanted = Array.from({ length: length ** 2 }, (_, at) => (Math.floor(at / length) + 1) * ((at % length) + 1));
  assertTensor(model.runSync(column(length)).y, [length, length], wanted);
}

testOnDouble("finds the device that a model was made for, or uses the one that is named", async () => {
  for (const [id, [accelerator, type]] of [
    ["gpu", 2],
    ["cpu", 1],
    ["npu", 3],
  ].entries()) {
    const device = NNRT_DEVICES[id];
    for (const config of [{}, { accelerator }, { nnrt: { device } }, { accelerator, nnrt: { device } }]) {
      const counts = await onDouble({}, async () =>
        assert.deepEqual(await assertNegates(config, { device }), { name: device, accelerator, id, type, cores: [] }),
      );
      assert.deepEqual(only(counts, /^device/), { [`device ${id}`]: 1 });
      assert.equal(counts.OH_NNCompilation_Build, config.accelerator || config.nnrt ? 1 : id + 1);
    }
  }
});

testOnDouble("says why no device will do", async () => {
  const cases = [
    [{}, { nnrt: { device: "other" } }, unsupported('"other"', '"double-npu"')],
    [{}, { accelerator: "cpu", nnrt: { device: "double-npu" } }, unsupported("as the cpu; it is the npu")],
    [{}, { accelerator: "cpu" }, tenonError("INVALID_MODEL", "not an offline model for nnrt-reference (code 1")],
    [{ devices: 2 }, { accelerator: "npu" }, unsupported("no npu")],
    [{ devices: 2 }, {}, tenonError("INVALID_MODEL", "for double-gpu or nnrt-reference")],
    [{ devices: 0 }, {}, unsupported("lists no device")],
  ];
  for (const [settings, config, error] of cases)
    await onDouble(settings, () => assert.rejects(open(negate(2), config), error));
});

testOnDouble("takes a file whatever it looks like, by path or as bytes, but only when it is named", async () => {
  for (const signature of ["IMOD", "RKNN", "\x7fELF", "\x1c\0\0\0TFL3", "GGUF", "PK\x03\x04", ""]) {
    const path = doubleFile("model.tflite", writeOfflineModel(negate(2), { signature }));
    const counts = await onDouble({}, async () => {
      await assertNegates({ accelerator: "npu" }, { signature });
      await using model = await Interpreter.open(path, configWith({ accelerator: "npu" }));
      assertTensor(model.runSync({ x: ramp(2, 1) }).y, [2], [-1, -2]);
    });
    assert.deepEqual(Object.values(only(counts, /ConstructWithOfflineModel(File|Buffer)/)), [1, 1]);
  }
  const unnamed = Interpreter.open(writeOfflineModel(negate(2), { signature: "" }));
  await assert.rejects(unnamed, tenonError("INVALID_MODEL", "name its backend"));
});

testOnDouble("passes on each setting, and no others", async () => {
  const plain = { "performance 0": 1, "priority 0": 1 };
  const cases = [
    [{}, plain],
    [{ precision: "float32" }, plain],
    [{ precision: "float16" }, { ...plain, float16: 1 }],
    ...["low", "medium", "high", "extreme"].map((performanceMode, at) => [
      { nnrt: { performanceMode } },
      { [`performance ${at + 1}`]: 1, "priority 0": 1 },
    ]),
    ...["low", "medium", "high"].map((priority, at) => [
      { nnrt: { priority } },
      { "performance 0": 1, [`priority ${at + 1}`]: 1 },
    ]),
    [
      { nnrt: { extensions: { BandMode: "HIGH", level: 2 } } },
      { ...plain, "extension BandMode=HIGH": 1, "extension level=2": 1 },
    ],
  ];
  for (const [config, wanted] of cases)
    assert.deepEqual(only(await onDouble({}, () => assertNegates(config)), HINTS), wanted);
});

testOnDouble("blames a setting that the device lacks, and not the file", async () => {
  for (const config of [{ precision: "float16" }, { nnrt: { priority: "high" } }, { nnrt: { performanceMode: "low" } }])
    await onDouble({ lacks_hints: 1 }, async () => {
      for (const device of NNRT_DEVICES)
        await assert.rejects(
          open(negate(2), config, { device }),
          unsupported(`"${device}" takes this model, but not with`),
        );
      await assert.rejects(open(new Uint8Array(9), config), tenonError("INVALID_MODEL", "damaged"));
    });
});

testOnDouble("refuses options that are not valid", async () => {
  const cases = { device: 1, performanceMode: "fast", priority: 3, extensions: { a: true }, maxOutputBytes: 2 ** 31 };
  for (const [key, value] of Object.entries(cases))
    await assert.rejects(open(negate(2), { nnrt: { [key]: value } }), invalid(`nnrt.${key}`));
});

const managed = (frequency, config) =>
  ModelManager.open(
    [{ name: "m", path: doubleFile("outer.om", writeOfflineModel(outer)), frequency }],
    configWith(config),
  );

testOnDouble("takes a manager's frequency as a hint", async () => {
  const cases = [
    ...["low", "medium", "high"].map((frequency, at) => [{}, frequency, {}, at + 1]),
    [{}, "low", { nnrt: { performanceMode: "extreme" } }, 4],
    [{ lacks_hints: 1 }, "high", {}, 0],
  ];
  for (const [settings, frequency, config, mode] of cases) {
    const counts = await onDouble(settings, async () => {
      await using manager = await managed(frequency, config);
      assertTensor((await manager.process(column(2))).y, [2, 2], [1, 2, 2, 4]);
    });
    assert.deepEqual(only(counts, /^performance/), { [`performance ${mode}`]: 1 });
  }
});

testOnDouble("makes one run at a time, as NNRt's headers ask", async () => {
  const counts = await onDouble({}, async () => {
    await using first = await open(outer);
    await using second = await open(outer);
    const runs = Array.from({ length: 20 }, (_, turn) =>
      (turn % 2 ? first : second).run(column(1000), { timeout: 60_000 }),
    );
    for (const { y } of await Promise.all(runs)) assert.equal(y.data.at(-1), 1e6);
  });
  assert.equal(counts.overlaps, undefined);
});

testOnDouble("carries each element type", () =>
  onDouble({}, async () => {
    const integers = [8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`]);
    for (const dtype of ["bool", ...integers, "float16", "float32", "float64"]) {
      await using model = await open(identity({ dtype, shape: [3] }));
      const x = Tensor.from([1, 0, 1], [3], { dtype });
      assert.deepEqual([model.inputs[0].dtype, model.outputs[0].dtype], [dtype, dtype]);
      assertTensor(model.runSync({ x }).y, [3], x.data);
    }
    await assert.rejects(open(identity({ dtype: "bfloat16", shape: [3] })), unsupported('"x"', "element type (0)"));
    await assert.rejects(open(negate()), unsupported('"x" has no shape'));
  }),
);

testOnDouble("reports layouts, and names the tensors that a driver does not", async () => {
  for (const [format, layout] of [undefined, "NCHW", "NHWC", undefined].entries())
    await onDouble({ format }, async () => {
      await using model = await open(negate(1, 2, 3, 4));
      assert.deepEqual([model.inputs[0].layout, model.outputs[0].layout], [layout, layout]);
    });
  const namings = { 1: ["input0", "input1", "output0", "output1"], 2: ["tensor", "input1", "tensor", "output1"] };
  for (const [names, wanted] of Object.entries(namings))
    await onDouble({ names }, async () => {
      await using model = await open(sumAndDifference(1));
      assert.deepEqual(
        [...model.inputs, ...model.outputs].map(({ name }) => name),
        wanted,
      );
      assertTensor(model.runSync([Float32Array.of(5), Float32Array.of(3)]).output1, [1], [2]);
    });
});

testOnDouble("finds room for a dynamic output, and keeps it", () =>
  onDouble({}, async (control) => {
    await using model = await open(outer);
    assert.deepEqual(
      [model.inputs[0].shape, model.outputs[0].shape],
      [
        [-1, 1],
        [-1, -1],
      ],
    );
    const calls = [2, 100, 100, 3, 90].map((length) => {
      control.restart();
      assertOuter(model, length);
      const { counts, violation } = control.read();
      assert.equal(violation, "");
      return [counts.OH_NNExecutor_RunSync, counts.OH_NNTensor_CreateWithSize ?? 0];
    });
    assert.deepEqual(calls, [
      [1, 2],
      [3, 4],
      [1, 0],
      [1, 2],
      [1, 2],
    ]);
  }),
);

testOnDouble("runs again after a shape or a size that is beyond a limit", async () => {
  const cases = [
    [
      {},
      { maxOutputBytes: 40_000 },
      tenonError("BACKEND_FAILED", "code 14", "over 40000 bytes, raise nnrt.maxOutputBytes"),
    ],
    [{ largest_dim: 100 }, {}, invalid('dimension 0 of input "x" must be from 1 to 100, got 101')],
    [{ largest_dim: 100, lacks_ranges: 1 }, { maxOutputBytes: 1e5 }, tenonError("BACKEND_FAILED", "code 14")],
  ];
  for (const [settings, nnrt, error] of cases)
    await onDouble(settings, async () => {
      await using model = await open(outer, { nnrt });
      for (const _ of [1, 2]) {
        assert.throws(() => model.runSync(column(101)), error);
        assertOuter(model, 100);
      }
      assert.throws(() => model.runSync(column(0)), unsupported("empty"));
    });
  await onDouble({ largest_buffer: 20_000 }, async () => {
    await assert.rejects(open(negate(5001)), tenonError("OUT_OF_MEMORY", 'no 20004 bytes for "x"'));
    await using model = await open(outer);
    assert.throws(() => model.runSync(column(100)), tenonError("OUT_OF_MEMORY", '"y"'));
    assertOuter(model, 5);
  });
});

testOnDouble("gives an error and leaks nothing when any call fails", async () => {
  const nnrt = { device: "double-npu", performanceMode: "high", priority: "low", extensions: { a: "b" } };
  const use = (model) => assertTensor(model.runSync({ x: ramp(2, 1) }).y, [2], [-1, -2]);
  const bytes = writeOfflineModel(negate(2));
  await failEachCall(nnrtDouble(), { source: bytes, config: configWith({ precision: "float16", nnrt }), use });
  // The devices before the right one refuse the model anyway.
  await failEachCall(nnrtDouble(), {
    source: doubleFile("negate.om", bytes),
    config: configWith(),
    use,
    survivable: /_Build$/,
  });
  await failEachCall(nnrtDouble(), {
    source: writeOfflineModel(outer),
    config: configWith({ accelerator: "npu" }),
    use: (model) => [2, 50].map((length) => assertOuter(model, length)),
    survivable: /_(RunSync|GetInputDimRange)$/,
  });
});

async function tenon(folder, ...args) {
  const { code, stdout, stderr } = await runScript("src/cli/main.ts", args, {
    env: { TENON_BACKEND_LIBRARY_DIR: folder },
  });
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return stdout;
}

testOnDouble("is listed with its devices under either name, and loads Huawei's library from beside it", async () => {
  const plain = await tenon(dirname(nnrtDouble()), "backends", "nnrt");
  assert.match(plain, /^nnrt: NNRt unknown \(tested against a double, not on hardware\)/);
  assert.match(plain, /devices: double-gpu, nnrt-reference, double-npu\n/);
  const folder = folderWith({
    "libneural_network_runtime.z.so": readFileSync(nnrtDouble()),
    "libhiai_foundation.so": readFileSync(compileText('const char *HMS_HiAI_GetVersion(void) { return "1.2"; }')),
  });
  const kirin = await tenon(folder, "backends", "nnrt");
  assert.match(kirin, /^nnrt: NNRt HiAI 1\.2 /);
  assert.ok(kirin.includes(`offline models: ${join(folder, "libhiai_foundation.so")}`), kirin);
});

testOnDouble("describes a model that looks like Ascend's, when it is named", async () => {
  const text = await tenon(
    dirname(nnrtDouble()),
    "info",
    doubleFile("outer.om", writeOfflineModel(outer)),
    "--backend",
    "nnrt",
  );
  assert.match(text, /output 0 +y +float32 +\[\?, \?\]/);
});

testOnDouble("refuses a library from before API level 11", async () => {
  const libraryPath = compileText(
    ["GetAllDevicesID", "GetName", "GetType"].map((name) => `void OH_NNDevice_${name}(void) {}`).join(""),
  );
  await assert.rejects(
    open(negate(2), { libraryPath }),
    tenonError("BACKEND_NOT_FOUND", "API level 11", "exports no OH_NN"),
  );
});

testOnDouble("reports what is wrong on a made-up device", () => {
  const system = (name, level) => ({
    "system/etc/param/ohos_const/ohos.para": `# const.ohos.apiversion=1\nconst.ohos.apiversion=${level}\nconst.ohos.fullname = ${name}\n`,
  });
  const inspect = (files, devices) =>
    inspectNnrt(new Board(folderWith(files)), devices && { library: join(folderWith(), "library.so"), devices })
      .map(({ subject, text, fix }) => [subject, text, fix].filter(Boolean).join(" | "))
      .join("\n");
  const driver = { "vendor/lib64/libnnrt_driver.z.so": "" };

  assert.equal(inspect({ "dev/binder": "", "dev/ashmem": "" }), "");
  assert.match(
    inspect(system("OpenHarmony-4.0.10.13", 10)),
    /^system \| OpenHarmony-4.0.10.13, API level 10 \| use OpenHarmony 4.1/,
  );
  assert.match(
    inspect({ ...system("X", 11), "system/lib64/ndk/libneural_network_runtime.so": "" }),
    /core.so \| not found \| install/,
  );
  assert.match(inspect({}, []), /^devices \| NNRt lists none \| install the chip maker's.*\noffline models \| neither/);
  assert.match(inspect(driver, []), /lists none \| see that nnrt_host is running/);
  const whole = {
    ...system("OpenHarmony-5.0.0.71", 12),
    ...driver,
    "dev/binder": "",
    "system/lib64/libneural_network_runtime_ext.so": "",
  };
  assert.deepEqual(inspect(whole, [{}]).split("\n"), [
    "system | OpenHarmony-5.0.0.71, API level 12",
    "/dev/binder | can be opened",
    "driver | /vendor/lib64/libnnrt_driver.z.so",
    "offline models | /system/lib64/libneural_network_runtime_ext.so",
  ]);
});
