// RKNN's libraries, files, cores, shared weights and failures.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { Interpreter, ModelManager, TenonError, Tensor } from "../../../../src/mod.ts";
import { compileText } from "../../../support/compiler.ts";
import { doubleFile, failEachCall, watched } from "../../../support/doubles/kit.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { echo, PIXELS, pair, testDouble, withModel } from "./models.ts";
import { rknnDouble } from "./rows.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const SOURCE = echo([1, 1, 1, 2], PIXELS);
const feeds = () => [Tensor.from(Uint8Array.of(0, 200), [1, 1, 2, 1])];
const assertAnswer = ({ y }) => assertTensor(y, [1, 1, 1, 2], [-128, 72]);
const runOnce = (model) => assertAnswer(model.runSync(feeds(), { native: true }));
const masksOf = (counts) =>
  Object.keys(counts)
    .flatMap(
      (name) =>
        name
          .match(/^runs on mask (\d+)/)
          ?.slice(1)
          .map(Number) ?? [],
    )
    .sort();

/** Gives every instance a request, and returns the double's counts. */
function withManager(source, { instances, flags = [], settings = {}, rknn }, look) {
  const libraryPath = rknnDouble(...flags);
  return watched(libraryPath, settings, async (control) => {
    const path = doubleFile("managed.rknn", source);
    await using manager = await ModelManager.open([{ name: "m", path, instances }], { libraryPath, rknn });
    // With a timeout, no run is done on this thread, where one instance could take them all.
    const runs = Array.from({ length: instances }, () => manager.process(feeds(), { native: true, timeout: 60_000 }));
    for (const results of await Promise.all(runs)) assertAnswer(results);
    look?.(manager.describe(), control.read().live.filter((kind) => kind === "weights").length);
  });
}

testDouble("a model says its library's version, its toolkit and its custom string, and logs the driver's", async () => {
  const source = echo([1, 1, 1, 2], PIXELS, PIXELS, { custom: "RGB, 80 classes" });
  const records = await recorded("info", async () => {
    const counts = await withModel(source, { libraryPath: dirname(rknnDouble()) }, ({ placement, metadata }) => {
      assert.deepEqual([placement.version, placement.library, placement.accelerator], ["2.3.2", rknnDouble(), "npu"]);
      assert.deepEqual(metadata, { producer: "RKNN-Toolkit2 2.3.2", description: "RGB, 80 classes", custom: {} });
    });
    assert.equal(counts["raised priority"], undefined);
  });
  assert.match(records.map(({ message }) => message).join("\n"), /RKNN 2\.3\.2 .* driver 0\.9\.8 .* rknn_set_io_mem/);
  await withModel(SOURCE, { flags: ["-DOLD"] }, ({ placement }) => assert.equal(placement.version, "1.4.0"));
});

testDouble("a library that is something else, or too old, is refused", async () => {
  const calls = ["init", "destroy", "query", "inputs_set", "run", "outputs_get", "outputs_release"];
  const old = `const char text[] = "librknnrt version: %s, librknnrt version: 1.2.0 (x)"; ${calls.map((name) => `void rknn_${name}(void) {}`).join(" ")}`;
  for (const [text, reason] of [
    ["int other;", "exports no rknn_init"],
    [old, "version 1.2.0, and the oldest that works is 1.3"],
  ])
    await assert.rejects(
      Interpreter.open(SOURCE, { libraryPath: compileText(text) }),
      tenonError("BACKEND_NOT_FOUND", reason),
    );
});

testDouble(
  "a file whose lengths are wrong never reaches the library, and one that cannot be checked does",
  async () => {
    const changed = (offset, bytes) =>
      Buffer.concat([SOURCE.subarray(0, offset), Buffer.from(bytes), SOURCE.subarray(offset + bytes.length)]);
    const [huge, jsonLength] = [Array(8).fill(255), 64 + Number(SOURCE.readBigUInt64LE(16))];
    const cuts = [4, 23, 24, 71, jsonLength, jsonLength + 7, SOURCE.length - 1].map((size) => SOURCE.subarray(0, size));
    const counts = await watched(rknnDouble(), {}, async () => {
      for (const source of [...cuts, changed(16, huge), changed(jsonLength, huge)])
        await assert.rejects(
          Interpreter.open(source, { libraryPath: rknnDouble() }),
          tenonError("INVALID_MODEL", "truncated"),
        );
    });
    assert.deepEqual(counts, {});

    await withModel(Buffer.concat([SOURCE, Buffer.alloc(9)]), {}, runOnce);
    await withModel(changed(8, [7]), { rknn: { inputType: "uint8" } }, runOnce);
    await assert.rejects(
      withModel(changed(0, "CYPTRKNN"), { backend: "rknn" }),
      tenonError("INVALID_MODEL", "rknn_init gave error -6"),
    );
  },
);

testDouble("error codes are explained", async () => {
  const cases = [
    [-1, "BACKEND_FAILED", "RKNN_ERR_FAIL"],
    [-3, "UNSUPPORTED", "tenon backends"],
    [-4, "OUT_OF_MEMORY", "not enough memory"],
    [-6, "INVALID_MODEL", "newer library"],
    [-10, "UNSUPPORTED", "do not match"],
    [-13, "UNSUPPORTED", "another chip"],
    [-14, "BACKEND_FAILED", "error -14."],
  ];
  await recorded("fatal", async () => {
    for (const [initError, code, text] of cases)
      await assert.rejects(
        withModel(SOURCE, { settings: { initError } }),
        tenonError(code, `error ${initError}`, text, "for rk3588 by toolkit 2.3.2, and the library is 2.3.2"),
      );
    await assert.rejects(
      withModel(SOURCE, { settings: { noDriver: 1 } }),
      tenonError("BACKEND_FAILED", "driver is absent, or this user may not open it", "failed to open rknpu module"),
    );
    await withModel(SOURCE, {}, (model, control) => {
      {
        using _ = control.set({ runError: -2 });
        assert.throws(
          () => runOnce(model),
          tenonError("BACKEND_FAILED", "rknn_run", "RKNN_ERR_TIMEOUT", "did not answer"),
        );
      }
      runOnce(model);
    });
  });
});

testDouble("a file for another chip is refused with both chips' names", async () => {
  for (const flags of [[], ["-DOLD"]])
    await assert.rejects(
      withModel(SOURCE, { flags, settings: { chip: 3566 } }),
      unsupported("converted for the RK3588, and this chip is the RK3566", 'target_platform="rk3566"'),
    );
});

testDouble("the cores that are named are used, or refused", async () => {
  const cases = [
    [undefined, 3, 0],
    [[0], 3, 1],
    [[2], 3, 4],
    [[1, 0], 2, 3],
    [[0, 1, 2], 3, 7],
    ["all", 3, 7],
    ["all", 2, 3],
    ["all", 3, 7, ["-DOLD"]],
    ["all", 1, 0],
    [[0], 1, 0],
  ];
  for (const [cores, count, mask, flags] of cases)
    assert.deepEqual(
      masksOf(await withModel(SOURCE, { rknn: { cores }, settings: { cores: count }, flags }, runOnce)),
      [mask],
    );

  const open = (cores, more) => withModel(SOURCE, { rknn: { cores }, ...more });
  await assert.rejects(open([2], { settings: { cores: 2 } }), unsupported("it has 2"));
  await assert.rejects(open([0, 1], { settings: { cores: 1 } }), unsupported("it has 1"));
  await assert.rejects(open([1], { flags: ["-DPLAIN"] }), unsupported("rknn_set_core_mask"));
  for (const cores of [[1, 2], [3]]) await assert.rejects(open(cores), unsupported(`the cores [${cores.join(", ")}]`));
  for (const cores of [[], [-1], [0.5], 3, "any"]) await assert.rejects(open(cores), invalid("rknn.cores"));
});

testDouble("a manager's instances take one core each, where the chip has several", async () => {
  const cases = [
    [{ instances: 3 }, [1, 2, 4]],
    [{ instances: 2 }, [1, 2]],
    [{ instances: 1 }, [0]],
    [{ instances: 3, settings: { cores: 2 } }, [1, 2]],
    [{ instances: 3, settings: { cores: 1 } }, [0]],
    [{ instances: 3, settings: { workingCores: 2 } }, [0, 1, 2]],
    [{ instances: 2, flags: ["-DPLAIN"] }, [0]],
    [{ instances: 2, rknn: { cores: [2] } }, [4]],
  ];
  for (const [config, masks] of cases) assert.deepEqual(masksOf(await withManager(SOURCE, config)), masks);
});

testDouble("instances share their weights, unless the model is dynamic or the library cannot", async () => {
  const dynamic = echo([1, 1, 1, "w"], PIXELS, PIXELS, { shapes: [[[1, 1, 1, 2]], [[1, 1, 1, 3]]] });
  const look =
    (shares, copies) =>
    ({ sharesWeights }, weights) =>
      assert.deepEqual([sharesWeights, weights], [shares, copies]);
  const { rknn_init, rknn_dup_context } = await withManager(SOURCE, { instances: 3 }, look(true, 1));
  assert.deepEqual([rknn_init, rknn_dup_context], [1, 2]);
  await withManager(dynamic, { instances: 3 }, look(false, 3));
  await withManager(SOURCE, { instances: 3, flags: ["-DPLAIN"] }, look(false, 3));
  await withManager(SOURCE, { instances: 3, settings: { dupFails: 1 } }, (_, weights) => assert.equal(weights, 3));
});

const shapes = [
  [[1, 3, 1, 2], [1]],
  [[1, 3, 2, 2], [2]],
];
const PATHS = {
  "through memory": { source: pair(...shapes[0]) },
  "through copies": { source: pair(...shapes[0]), rknn: { zeroCopy: false, inputType: "stored" } },
  "with dynamic shapes, through memory": { source: pair([1, 3, "h", 2], ["n"], PIXELS, { shapes }), isDynamic: true },
  "with dynamic shapes, through copies": {
    source: pair([1, 3, "h", 2], ["n"], PIXELS, { shapes }),
    isDynamic: true,
    rknn: { zeroCopy: false },
  },
  "on named cores": { source: pair(...shapes[0]), rknn: { cores: [0, 1] }, survivable: /note|core_mask/ },
};

for (const [title, { source, rknn, isDynamic, survivable = /note/ }] of Object.entries(PATHS))
  testDouble(`failing each call in turn gives an error and leaks nothing, and a run can be repeated, ${title}`, () => {
    function run(model, [image, ids]) {
      const isStored = model.inputs[0].dtype === "int8";
      const x = Tensor.alloc(model.inputs[0].dtype, image, { layout: "NCHW" });
      x.data.fill(isStored ? 2 : 130);
      assertTensor(
        model.runSync([x, Tensor.alloc("int64", ids)], { native: true }).y,
        image,
        x.data.map(() => 2),
      );
    }
    function use(model) {
      for (const shape of isDynamic ? shapes : [shapes[0]]) {
        try {
          run(model, shape);
        } catch (error) {
          // A failure of this one is not a TenonError, and so fails the test.
          assert.doesNotThrow(() => run(model, shape));
          throw error;
        }
      }
    }
    return failEachCall(rknnDouble(), { source, config: { libraryPath: rknnDouble(), rknn }, use, survivable });
  });

testDouble("failing each of a manager's calls in turn leaks no context, and a hint fails nothing", async () => {
  const [libraryPath, path] = [rknnDouble(), doubleFile("managed.rknn", SOURCE)];
  async function serve() {
    const manager = await ModelManager.open([{ name: "m", path, instances: 2 }], { libraryPath });
    try {
      assertAnswer(await manager.process(feeds(), { native: true }));
    } finally {
      await manager.close().catch(() => manager.close());
    }
  }
  const survived = new Set();
  for (let failing = 1, failed = true; failed; failing++) {
    await watched(libraryPath, {}, async (control) => {
      control.restart(failing);
      const errors = [];
      await recorded("fatal", () => serve().catch((error) => errors.push(error)));
      const [error] = errors;
      ({ failed } = control.read());
      if (!error) return survived.add(failed);
      assert.ok(error instanceof TenonError, error.stack);
      assert.doesNotMatch(failed, /core_mask|dup_context/);
    });
  }
  assert.ok(survived.has("rknn_dup_context") && survived.has("rknn_set_core_mask"));
});
