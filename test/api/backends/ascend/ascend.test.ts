// The Ascend backend's files, devices and contexts, against a TEST DOUBLE.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspectAscend } from "../../../../src/api/backends/ascend/board.ts";
import { Board } from "../../../../src/api/backends/board.ts";
import { host } from "../../../../src/ffi/shim.ts";
import { Aipp, Interpreter, Tensor } from "../../../../src/mod.ts";
import { compileText } from "../../../support/compiler.ts";
import { doubleLibrary, failEachCall, watched } from "../../../support/doubles/kit.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { float, identity, node, ramp, writeModel } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";
import { echo, onBoth, onCard, testDouble } from "./models.ts";
import { writeOm } from "./om-writer.ts";
import { board, card } from "./rows.ts";

const pair = echo({ shape: [2] });
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
/** A copy of the double, which the process has not initialised. */
const fresh = () => join(folderWith({ "libascendcl.so": readFileSync(card()) }), "libascendcl.so");

async function assertEchoes(model) {
  assertTensor(model.runSync([[1, 2]]).y, [2], [1, 2]);
  assertTensor((await model.run([[3, 4]], { timeout: 60_000 })).y, [2], [3, 4]);
}

test("an .om file that AscendCL cannot load is refused before any library is looked for", async () => {
  const open = (change) => Interpreter.open(change(Buffer.from(pair)), { libraryPath: "/nowhere" });
  const forPhone = (compiler, kind) => (file) => {
    file.fill(0, 156, 256).fill(kind, 82, 83).write(compiler, 156);
    file.writeUInt32LE(0x1000_0000, 8);
    file.writeUInt32LE(file.length - 256, 76);
    return file;
  };
  for (const change of [forPhone("100.320.010.010", 1), forPhone("3.51.z.0", 0), forPhone("", 4)])
    await assert.rejects(open(change), unsupported("phone", "atc"));
  // Ascend's early files have the same header, and later ones a count of models where the version was.
  for (const change of [forPhone("1.75.T22", 0), forPhone("\x01", 0)])
    await assert.rejects(open(change), tenonError("BACKEND_NOT_FOUND"));
  await assert.rejects(
    open((file) => file.fill(1, 80, 81)),
    unsupported("encrypted"),
  );
  await assert.rejects(
    open((file) => file.fill(5, 82, 83)),
    unsupported("bundle"),
  );
  await assert.rejects(
    open((file) => file.subarray(0, -1)),
    tenonError("INVALID_MODEL", "truncated"),
  );
  await assert.rejects(
    open((file) => file),
    tenonError("BACKEND_NOT_FOUND", "AscendCL"),
  );
});

onBoth("a model loads from a path and from bytes, and is copied only to a card", async (acl) => {
  for (const source of [pair, join(folderWith({ "m.om": pair }), "m.om")]) {
    await using model = await acl.open(source);
    assert.deepEqual(
      [model.inputs, model.outputs],
      ["x", "y"].map((name) => [{ index: 0, name, dtype: "float32", shape: [2] }]),
    );
    assert.equal(model.placement.version, "1.12.0");
    await assertEchoes(model);
    const copied = acl.libraryPath === card() ? 16 : 0;
    assert.deepEqual([acl.take("bytes to the device"), acl.take("bytes from the device")], [copied, copied]);
  }
  assert.deepEqual([acl.take("aclmdlLoadFromMem"), acl.take("aclmdlLoadFromFile")], [1, 1]);
});

onCard("every numeric type crosses, and names lose the compiler's prefix", async (acl) => {
  const integers = [8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`]);
  for (const dtype of ["float16", "bfloat16", "float64", "bool", ...integers]) {
    await using model = await acl.open(writeOm(identity({ dtype, shape: [3] }), [{ shape: [3] }]));
    const x = Tensor.from(dtype === "bool" ? [true, false, true] : [1, 0, 100], [3], { dtype });
    const { y } = model.runSync([x]);
    assert.equal(y.dtype, dtype);
    assertTensor(y, [3], x.data);
  }
  const graph = {
    inputs: { x: float(1) },
    outputs: { "Identity:0": float(1) },
    nodes: [node("Neg", ["x"], ["Identity:0"])],
  };
  await using model = await acl.open(writeOm(writeModel(graph), [{ shape: [1] }]));
  assert.equal(model.outputs[0].name, "Identity:0");
});

onCard("a failure has the vendor's code, its meaning and the vendor's words", async (acl) => {
  const elsewhere = echo({ shape: [2] }, { platform: "Ascend910B1" });
  await assert.rejects(
    acl.open(elsewhere),
    tenonError("INVALID_MODEL", "another chip than Ascend310P3", "545001", "E19999"),
  );
  await assert.rejects(
    acl.open(Buffer.from(pair).fill(9, 256, 257)),
    tenonError("INVALID_MODEL", "145006", "partition"),
  );
  await assert.rejects(acl.open([pair, pair]), invalid("no second file"));
  using _ = acl.control.set({ largestAllocation: 100 });
  await assert.rejects(
    acl.open(echo({ shape: [99] })),
    tenonError("OUT_OF_MEMORY", "device is out of memory", "EL0004"),
  );
});

onCard("devices are listed and chosen, and a manager's instances take them in turn", async (acl) => {
  await using model = Interpreter.build(pair, { libraryPath: acl.libraryPath, ascend: { device: 1 } });
  await model.init();
  assert.deepEqual(
    model.devices,
    [0, 1].map((id) => ({ name: "Ascend310P3", accelerator: "npu", id, type: 0, cores: [] })),
  );
  await model.load();
  await assertEchoes(model);
  assert.deepEqual([model.device.id, acl.take("runs on device 0"), acl.take("runs on device 1")], [1, 0, 2]);

  await using manager = await acl.manage({ data: pair, instances: 2 }, { ascend: { device: [1, 0] } });
  await Promise.all([1, 2].map(() => manager.process([[1, 2]], { timeout: 60_000 })));
  assert.deepEqual([acl.take("runs on device 0"), acl.take("runs on device 1")], [1, 1]);

  await assert.rejects(acl.open(pair, { ascend: { device: [0, 2] } }), unsupported("device 2", "are 0, 1"));
  for (const device of [-1, "0", []])
    await assert.rejects(acl.open(pair, { ascend: { device } }), invalid("ascend.device"));
  await assert.rejects(acl.open(pair, { accelerator: "cpu" }), unsupported("for the npu"));
  await assert.rejects(acl.open(pair, { precision: "float16" }), unsupported("compiled"));
  using _ = acl.control.set({ devices: 0 });
  await assert.rejects(acl.open(pair), unsupported("finds none"));
});

testDouble("AscendCL is initialised once, again after a failure, and never finalised", async () => {
  const libraryPath = fresh();
  const open = () => Interpreter.open(pair, { libraryPath });
  await watched(libraryPath, { initError: 507008 }, () =>
    assert.rejects(open(), tenonError("BACKEND_FAILED", "aclInit", "driver")),
  );
  await watched(libraryPath, { initError: 100039 }, () =>
    assert.rejects(open(), tenonError("BACKEND_NOT_FOUND", "stub")),
  );
  const { aclInit, aclFinalize } = await watched(libraryPath, {}, async () => {
    for (const _ of [1, 2]) for (const model of await Promise.all([open(), open()])) await model.close();
  });
  assert.deepEqual([aclInit, aclFinalize], [1, undefined]);
});

testDouble("another user of AscendCL keeps its thread's context, and may reset its device", async () => {
  const libraryPath = fresh();
  const call = (...parameters) => ({ parameters, result: "i32" });
  const other = host().open(libraryPath, {
    aclInit: call("i32"),
    aclFinalize: call(),
    aclrtSetDevice: call("i32"),
    aclrtResetDevice: call("i32"),
    aclrtGetCurrentContext: call("buffer"),
  });
  function context() {
    const found = new Uint8Array(new ArrayBuffer(8));
    assert.equal(other.aclrtGetCurrentContext(found), 0);
    return found.join();
  }
  await watched(libraryPath, {}, async () => {
    assert.deepEqual([other.aclInit(0), other.aclrtSetDevice(0)], [0, 0]);
    const before = context();
    await using model = Interpreter.openSync(pair, { libraryPath });
    assert.equal(context(), before);
    await assertEchoes(model);
    assert.equal(context(), before);
    assert.equal(other.aclrtResetDevice(0), 0);
    await assertEchoes(model);
  });
  other.aclFinalize();
  await assert.rejects(Interpreter.open(pair, { libraryPath }), tenonError("BACKEND_FAILED", "may have finalised"));
});

onBoth("models take turns on one thread, even after another thread has destroyed its context", async (acl) => {
  const [first, second] = [0, 1].map((device) =>
    Interpreter.openSync(pair, { libraryPath: acl.libraryPath, ascend: { device } }),
  );
  for (const model of [first, second, first]) await assertEchoes(model);
  await first.close();
  await assertEchoes(second);
  await second.close();
});

testDouble("the split libraries and an older release work, and another library is refused", async () => {
  const empty = readFileSync(compileText("int unrelated;"));
  const folder = folderWith({ "libacl_mdl.so": empty, "libacl_rt.so": readFileSync(card()) });
  await using split = await Interpreter.open(pair, { libraryPath: folder });
  assert.equal(split.placement.library, join(folder, "libacl_mdl.so"));
  await assertEchoes(split);
  const foreign = folderWith({ "libascendcl.so": empty });
  await assert.rejects(
    Interpreter.open(pair, { libraryPath: foreign }),
    tenonError("BACKEND_NOT_FOUND", "exports no aclInit"),
  );

  const libraryPath = doubleLibrary("ascend", "libascendcl.so", "-DOLD_RELEASE");
  await watched(libraryPath, {}, async () => {
    await using old = await Interpreter.open(pair, { libraryPath });
    assert.equal(old.device.name, "Ascend");
    await assertEchoes(old);
    await assert.rejects(
      Interpreter.open(echo({ shape: [-1] }, { open: true }), { libraryPath }),
      unsupported("too old"),
    );
  });
});

const image = (...shape) => Tensor.from(ramp(shape.reduce((a, b) => a * b)), shape);
const aipp = new Aipp({ format: "RGB" });
const PATHS = {
  "one shape, from a path": [() => join(folderWith({ "m.om": pair }), "m.om"), [image(2)]],
  "batch gears": [() => echo({ shape: [-1, 2] }, { batches: [1, 4] }), [image(2, 2)]],
  "image gears": [
    () =>
      echo(
        { shape: [1, 1, -1, -1] },
        {
          imageSizes: [
            [1, 2],
            [2, 2],
          ],
        },
      ),
    [image(1, 1, 1, 2)],
  ],
  "gears of dims": [() => echo({ shape: [-1] }, { dims: [[1], [2]] }), [image(2)]],
  "open shapes": [() => echo({ shape: [-1] }, { open: true }), [image(2), image(5)]],
  "a static AIPP": [() => echo({ shape: [1, 3, 2, 2], aipp: { inputFormat: "RGB888_U8" } }), [new Uint8Array(12)]],
  "a dynamic AIPP": [
    () => echo({ shape: [-1, 3, 2, 2], maxSrcImageSize: 24 }, { batches: [1, 2] }),
    [new Uint8Array(12)],
    { aipp },
  ],
};

for (const [name, [make, feeds, config]] of Object.entries(PATHS)) {
  testDouble(`failing each call in turn with ${name} gives an error and leaks nothing`, async () => {
    for (const libraryPath of [card(), board()]) {
      await failEachCall(libraryPath, {
        source: make(),
        config: { libraryPath, ...config },
        async use(model) {
          for (const feed of feeds) await model.run([feed], { timeout: 60_000 });
        },
        // Then the thread is taken to have no context of its own.
        survivable: /^aclrtGetCurrentContext$/,
      });
    }
  });
}

test("tenon backends checks an Ascend machine's nodes, driver and libraries", () => {
  const inspect = (files, runtime) => inspectAscend(new Board(folderWith(files)), runtime);
  const problems = (...given) =>
    inspect(...given)
      .filter(({ fix }) => fix)
      .map(({ subject }) => subject);
  const cann = folderWith({ "share/info/runtime/version.info": "Version=8.5.0\nversion_dir=cann\n" });
  const runtime = { library: join(cann, "lib64/libascendcl.so"), devices: [{}] };
  const server = {
    ...Object.fromEntries(["davinci0", "davinci1", "davinci_manager", "devmm_svm"].map((name) => [`dev/${name}`, ""])),
    "etc/ascend_install.info": "UserName=HwHiAiUser\nDriver_Install_Path_Param=/opt/Ascend\n",
    "opt/Ascend/driver/version.info": "Version=24.1.rc2\n",
    "opt/Ascend/driver/lib64/driver/libascend_hal.so": "",
  };
  assert.deepEqual(inspect({}, undefined), []);
  assert.deepEqual(inspect(server, runtime), [
    ...["davinci0", "davinci1", "davinci_manager", "devmm_svm"].map((name) => ({
      subject: `/dev/${name}`,
      text: "can be opened",
    })),
    { subject: "driver", text: "24.1.rc2" },
    { subject: "libascend_hal.so", text: "/opt/Ascend/driver/lib64/driver/libascend_hal.so" },
    { subject: "CANN", text: "8.5.0" },
  ]);
  assert.deepEqual(problems(server, undefined), ["CANN"]);
  assert.deepEqual(problems(server, { ...runtime, devices: [] }), ["devices"]);
  assert.deepEqual(problems({}, runtime), ["/dev/davinci0", "/dev/davinci_manager", "libascend_hal.so"]);
  const small = { "dev/davinci0": "", "etc/sys_version.conf": "23.0.rc3\n", "usr/lib64/libascend_hal.so": "" };
  assert.deepEqual(problems(small, runtime), ["/dev/davinci_manager"]);
  assert.equal(inspect(small, runtime).find(({ subject }) => subject === "driver").text, "23.0.rc3");
});
