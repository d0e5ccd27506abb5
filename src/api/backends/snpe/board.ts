// What stops SNPE from reaching a Qualcomm board's DSP or GPU. The device nodes are those that FastRPC opens.
import { basename, dirname } from "node:path";
import { Board, checkCompanion, type Finding, type Inspection } from "../board.ts";
import { listedSkelFolders, ownSkelFolders } from "../qualcomm-sdk.ts";
import type { Runtime } from "../runtime.ts";
import { SNPE_SDK } from "./sdk.ts";

const DSP_NODES = /^(fastrpc-cdsp(-secure)?|adsprpc-smd(-secure)?)$/;
const MEMORY_NODES = ["/dev/dma_heap/system", "/dev/ion"];
const GPU_NODE = "/dev/kgsl-3d0";
const STUB = /^libSnpe(Htp|Dsp)V\d+Stub\.so$/;

function findChip(board: Board): string | undefined {
  return board.read("/proc/device-tree/compatible")?.match(/\bqcom,(\S+)(?!.*\bqcom,)/)?.[1];
}

/** Any one of them is enough. They are opened for reading, even to send commands. */
function checkAnyNode(board: Board, paths: readonly string[]): Finding[] {
  const findings = paths.filter((path) => board.has(path)).map((path) => board.checkNode(path, "read"));
  const open = findings.find(({ fix }) => !fix);
  return open ? [open] : findings;
}

/** The CPU's half of the DSP's code is a stub, and the DSP's half a skel, for the same generation of Hexagon. */
function checkHalves(board: Board, runtime: Runtime): Finding[] {
  const here = new Board();
  const stub = checkCompanion(
    board,
    runtime,
    STUB,
    "DSP stub",
    "copy libSnpe*Stub.so from the SDK to beside libSNPE.so",
  );
  const skels = [
    ...ownSkelFolders(SNPE_SDK, runtime.library).flatMap((folder) => here.list(folder, SNPE_SDK.skel)),
    ...listedSkelFolders().flatMap((folder) => board.list(folder, SNPE_SDK.skel)),
  ];
  if (skels.length === 0) {
    const fix =
      "copy the SDK's lib/hexagon-v*/unsigned/libSnpe*Skel.so to beside libSNPE.so, or into ADSP_LIBRARY_PATH";
    return [stub, { subject: "DSP skel", text: "not found", fix }];
  }
  if (stub.fix) return [stub, { subject: "DSP skel", text: skels.join(", ") }];

  const generations = (files: string[]) => [...new Set(files.map((file) => /V\d+/.exec(basename(file))?.[0]))];
  const stubs = [here, board].flatMap((files) => files.list(dirname(stub.text), STUB));
  const paired = skels.filter((skel) => generations(stubs).includes(generations([skel])[0]));
  return [
    { subject: "DSP stub", text: `${generations(stubs).join(", ")} in ${dirname(stub.text)}` },
    paired.length > 0
      ? { subject: "DSP skel", text: paired.join(", ") }
      : {
          subject: "DSP skel",
          text: `only for ${generations(skels).join(", ")}, which has no stub`,
          fix: "take the stub and the skel for this chip's Hexagon from one SDK",
        },
  ];
}

function checkDsp(board: Board, runtime: Runtime | undefined): Finding[] {
  const nodes = checkAnyNode(board, board.list("/dev", DSP_NODES));
  if (nodes.length === 0) {
    const fix = "load the kernel's fastrpc driver and the compute DSP's firmware";
    return [{ subject: "DSP", text: "there is no /dev/fastrpc-cdsp or /dev/adsprpc-smd", fix }];
  }
  const findings = [...nodes, ...checkAnyNode(board, MEMORY_NODES)];
  if (!runtime) return findings;
  findings.push(
    checkCompanion(
      board,
      runtime,
      /^libcdsprpc\.so$/,
      "libcdsprpc.so",
      "install the board's FastRPC library under this name",
    ),
    ...checkHalves(board, runtime),
  );
  // If it starts, then what was not found here is somewhere else.
  if (runtime.devices.some(({ name }) => name === "dsp")) return findings.filter(({ fix }) => !fix);
  if (findings.some(({ fix }) => fix)) return findings;
  const fix = `check that the stub and the skel are for this chip, and from SNPE ${runtime.version}`;
  return [...findings, { subject: "DSP", text: "SNPE cannot start it", fix }];
}

function checkGpu(board: Board, runtime: Runtime | undefined): Finding[] {
  const node = board.has(GPU_NODE) ? [board.checkNode(GPU_NODE)] : [];
  if (!runtime || runtime.devices.some(({ name }) => name === "gpu")) return node;
  const fix = "for the GPU, install the board's Adreno OpenCL driver";
  return [...node, checkCompanion(board, runtime, /^libOpenCL\.so$/, "libOpenCL.so", fix)];
}

/** Elsewhere SNPE has only the CPU, which needs nothing. */
export const inspectSnpe: Inspection = (board, runtime) => {
  const chip = findChip(board);
  if (!chip && board.list("/dev", DSP_NODES).length === 0) return [];
  return [...(chip ? [{ subject: "chip", text: chip }] : []), ...checkDsp(board, runtime), ...checkGpu(board, runtime)];
};
