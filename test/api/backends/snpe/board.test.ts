import assert from "node:assert/strict";
import { join } from "node:path";
import { Board } from "../../../../src/api/backends/board.ts";
import { inspectSnpe } from "../../../../src/api/backends/snpe/board.ts";
import { describeFinding } from "../../../../src/cli/boards.ts";
import { folderWith } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";

const CHIP = { "proc/device-tree/compatible": "qcom,qcs6490-rb3gen2\0qcom,qcm6490\0" };
const [STUB, SKEL] = ["sdk/lib/arm/libSnpeHtpV68Stub.so", "sdk/lib/hexagon-v68/unsigned/libSnpeHtpV68Skel.so"];
const WHOLE = ["dev/fastrpc-cdsp", "dev/dma_heap/system", "dev/kgsl-3d0", "usr/lib/libcdsprpc.so", STUB, SKEL];
const without = (...files) => WHOLE.filter((file) => !files.includes(file));

/** The lines for a made-up board. `devices` is null for one with no SNPE, and `denied` has the nodes that cannot be opened. */
function inspect(files, devices = ["cpu", "dsp", "gpu"], denied = []) {
  const root = folderWith({ ...CHIP, ...Object.fromEntries(files.map((file) => [file, ""])) });
  const board = new Board(root);
  // Root may open anything.
  const checkNode = board.checkNode.bind(board);
  board.checkNode = (path, access) =>
    denied.includes(path) ? { subject: path, text: "denied", fix: "allow it" } : checkNode(path, access);
  const runtime = devices && {
    library: join(root, "sdk/lib/arm/libSNPE.so"),
    version: "2.29.0",
    devices: devices.map((name) => ({ name })),
  };
  return inspectSnpe(board, runtime ?? undefined).map((finding) => describeFinding(finding).replaceAll(root, ""));
}

const problemsIn = (lines) => lines.flatMap((line) => /^PROBLEM: (.*); fix/.exec(line)?.[1] ?? []);

test("SNPE's board check lists what a working board has, and nothing on another machine", () => {
  const nodes = (...paths) => paths.map((path) => `/dev/${path}: can be opened`);
  assert.deepEqual(inspect(WHOLE), [
    "chip: qcm6490",
    ...nodes("fastrpc-cdsp", "dma_heap/system"),
    "libcdsprpc.so: /usr/lib/libcdsprpc.so",
    "DSP stub: V68 in /sdk/lib/arm",
    `DSP skel: /${SKEL}`,
    ...nodes("kgsl-3d0"),
  ]);
  assert.deepEqual(inspect(["dev/adsprpc-smd", "dev/ion"], null), ["chip: qcm6490", ...nodes("adsprpc-smd", "ion")]);
  const other = new Board(folderWith({ "proc/device-tree/compatible": "rockchip,rk3588\0" }));
  for (const runtime of [undefined, { library: "/libSNPE.so", devices: [] }])
    assert.deepEqual(inspectSnpe(other, runtime), []);
});

test("SNPE's board check finds what is missing, mismatched or forbidden", () => {
  const noDsp = ["cpu", "gpu"];
  const cases = [
    [inspect(without("dev/fastrpc-cdsp"), noDsp), "DSP: there is no /dev/fastrpc-cdsp or /dev/adsprpc-smd"],
    [inspect(WHOLE, noDsp, ["/dev/fastrpc-cdsp"]), "/dev/fastrpc-cdsp: denied"],
    [inspect([...WHOLE, "dev/fastrpc-cdsp-secure"], undefined, ["/dev/fastrpc-cdsp-secure"])],
    [inspect(WHOLE, noDsp, ["/dev/dma_heap/system"]), "/dev/dma_heap/system: denied"],
    [inspect(without("usr/lib/libcdsprpc.so"), noDsp), "libcdsprpc.so: not found"],
    [inspect(without(STUB), noDsp), "DSP stub: not found"],
    [inspect(without(SKEL), noDsp), "DSP skel: not found"],
    [inspect([...without(SKEL, STUB), "usr/lib/libSnpeHtpV68Stub.so", "usr/lib/rfsa/adsp/libSnpeHtpV68Skel.so"])],
    [
      inspect([...without(SKEL), "usr/lib/rfsa/adsp/libSnpeHtpV73Skel.so"], noDsp),
      "DSP skel: only for V73, which has no stub",
    ],
    [inspect(WHOLE, noDsp), "DSP: SNPE cannot start it"],
    // The board's own configuration can name other folders.
    [inspect(without(SKEL))],
    [inspect(WHOLE, ["cpu", "dsp"], ["/dev/kgsl-3d0"]), "/dev/kgsl-3d0: denied", "libOpenCL.so: not found"],
  ];
  for (const [lines, ...wanted] of cases) assert.deepEqual(problemsIn(lines), wanted);
});
