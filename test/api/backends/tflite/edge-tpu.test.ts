// Files for Coral's Edge TPU, on the real TFLite with a TEST DOUBLE of libedgetpu, and what `tenon backends` reports.
import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { Board } from "../../../../src/api/backends/board.ts";
import { inspectCoral } from "../../../../src/api/backends/tflite/board.ts";
import { edgeTpuLibraries } from "../../../../src/api/backends/tflite/edge-tpu.ts";
import { describeFinding } from "../../../../src/cli/boards.ts";
import { Interpreter } from "../../../../src/mod.ts";
import { watched } from "../../../support/doubles/kit.ts";
import { assertTensor, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { folderWith } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";
import { OP, writeTflite } from "../../../support/tflite-writer.ts";
import { folderLinking, pathOf, vendorDouble } from "./doubles.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);

/** As a detector does, it ends with an operator for the CPU. */
function fileWith(operator, dtype = "uint8") {
  const stored = { shape: [3], dtype, scale: 0.5 };
  return writeTflite({
    tensors: { x: stored, inner: stored, y: { shape: [3] } },
    inputs: ["x"],
    outputs: ["y"],
    nodes: [
      [operator, ["x"], ["inner"]],
      [OP.DEQUANTIZE, ["inner"], ["y"]],
    ],
  });
}
const compiled = fileWith("edgetpu-custom-op");

for (const library of ["tflite", "liteRt23", "liteRt22", "classicTflite"]) {
  const testDouble = (name, body) =>
    testWith(["tflite", library], `${library}, with the test double of libedgetpu: ${name}`, body);

  function withCoral(source, { devices = 1, ...config }, use) {
    const [name, edgeTpu] = [pathOf(library), edgeTpuLibraries(pathOf(library))[0]].map((file) => basename(file));
    const libraryPath = join(folderLinking({ [name]: pathOf(library), [edgeTpu]: vendorDouble() }), name);
    return watched(vendorDouble(), { devices }, async () => {
      await using model = await Interpreter.open(source, { libraryPath, ...config });
      await use?.(model);
    });
  }

  testDouble("a compiled file starts it unasked, and reports the npu", async () => {
    const named = { delegates: [{ library: vendorDouble(), options: { device: "usb:0" } }] };
    for (const config of [{}, { accelerator: "npu" }, named, { ...named, accelerator: "npu" }]) {
      const counts = await withCoral(compiled, config, async (model) => {
        assert.deepEqual([model.placement.accelerator, model.device.name], ["npu", "edgetpu"]);
        assertTensor((await model.run([Uint8Array.of(1, 3, 199)])).y, [3], [1, 2, 100]);
      });
      assert.deepEqual([counts.tflite_plugin_create_delegate, counts.invoke], [1, 1]);
    }
  });

  testDouble("a signed input survives its run", () =>
    withCoral(fileWith("edgetpu-custom-op", "int8"), {}, (model) => {
      const x = Int8Array.of(-5, 1, 99);
      model.setInput(0, x);
      for (let run = 0; run < 2; run++) {
        model.invokeSync();
        assertTensor(model.getOutput(0), [3], [-2, 1, 50]);
      }
      for (let run = 0; run < 2; run++) assertTensor(model.runSync([x]).y, [3], [-2, 1, 50]);
      assert.deepEqual([...x], [-5, 1, 99]);
    }),
  );

  testDouble("any other file leaves it alone, and is not said to be on the npu", async () => {
    const plain = fileWith(OP.RELU);
    const isOnCpu = (model) => assert.equal(model.placement.accelerator, "cpu");
    assert.deepEqual(await withCoral(plain, {}, isOnCpu), {});
    await assert.rejects(withCoral(plain, { accelerator: "npu" }), unsupported("not compiled for an Edge TPU"));
    const delegates = [{ library: vendorDouble() }];
    await recorded("fatal", async () => {
      await withCoral(plain, { delegates }, isOnCpu);
      await assert.rejects(withCoral(plain, { delegates, accelerator: "npu" }), unsupported("took no node"));
    });
  });

  testDouble("each reason that a compiled file cannot run is named", async () => {
    await assert.rejects(
      withCoral(compiled, { devices: 0 }),
      unsupported("found no Edge TPU", "tenon backends tflite"),
    );
    await assert.rejects(withCoral(compiled, { accelerator: "cpu" }), unsupported("Leave accelerator out"));
    await assert.rejects(Interpreter.open(compiled, { libraryPath: pathOf(library) }), unsupported("libedgetpu1-std"));
  });
}

const usb = (idVendor, idProduct) =>
  Object.fromEntries(
    Object.entries({ idVendor, idProduct, busnum: 2, devnum: 14 }).map(([name, value]) => [
      `sys/bus/usb/devices/2-1/${name}`,
      `${value}\n`,
    ]),
  );
const PCI = { "sys/bus/pci/devices/one/vendor": "0x1ac1\n", "sys/bus/pci/devices/one/device": "0x089a\n" };
const LIBRARY = { "usr/lib/aarch64-linux-gnu/libedgetpu.so.1": "" };

test("tenon backends finds a Coral on either bus, and says what it lacks", () => {
  const report = (files) =>
    inspectCoral(new Board(folderWith(files)), { library: "/absent/libLiteRt.so" })
      .map(describeFinding)
      .join("\n");
  assert.equal(report(usb("046d", "089a")), "");
  for (const [files, wanted] of [
    [
      { ...usb("1a6e", "089a"), ...LIBRARY, "dev/bus/usb/002/014": "" },
      /^Edge TPU: 1 on USB.*\n.*014: can be opened\nlibedgetpu: \/usr/,
    ],
    [{ ...usb("18d1", "9302"), ...LIBRARY }, /PROBLEM: \/dev\/bus\/usb\/002\/014: not found; .*container/],
    [usb("1a6e", "089a"), /PROBLEM: libedgetpu: not found; .*libedgetpu1-std/],
    [PCI, /PROBLEM: driver: .*gasket-dkms/],
    [{ ...PCI, "sys/class/apex/apex_0/dev": "", "dev/apex_0": "" }, /1 on PCIe\n\/dev\/apex_0: can be opened/],
    [LIBRARY, /PROBLEM: Edge TPU: .*none is on USB or PCIe/],
  ])
    assert.match(report(files), wanted);
});
