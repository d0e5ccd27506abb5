// What stops QNN or SNPE from reaching a Qualcomm board's DSP or GPU. The device nodes are those that FastRPC opens.
import { basename, dirname } from "node:path";
import { Board, checkCompanion, type Finding, type Inspection } from "./board.ts";
import { listedSkelFolders, ownSkelFolders, type Sdk } from "./qualcomm-sdk.ts";
import type { Runtime } from "./runtime.ts";

const DSP_NODES = /^(fastrpc-cdsp(-secure)?|adsprpc-smd(-secure)?)$/;
const MEMORY_NODES = ["/dev/dma_heap/system", "/dev/ion"];
const GPU_NODE = "/dev/kgsl-3d0";

/** Gives the last word on the DSP, from what was found of its files and what the library lists. */
type Conclusion = (findings: Finding[], runtime: Runtime) => Finding[];

/** A container usually has no device tree. */
function findChip(board: Board): string | undefined {
  return (
    board.read("/proc/device-tree/compatible")?.match(/\bqcom,(\S+)(?!.*\bqcom,)/)?.[1] ??
    (board.read("/sys/devices/soc0/family") === "Snapdragon" ? board.read("/sys/devices/soc0/machine") : undefined)
  );
}

/** Any one of them is enough. They are opened for reading, even to send commands. */
function checkAnyNode(board: Board, paths: readonly string[]): Finding[] {
  const findings = paths.filter((path) => board.has(path)).map((path) => board.checkNode(path, "read"));
  const open = findings.find(({ fix }) => !fix);
  return open ? [open] : findings;
}

/** A stub and a skel must be for the same generation of Hexagon. */
function checkHalves(sdk: Sdk, board: Board, runtime: Runtime): Finding[] {
  const [here, library] = [new Board(), basename(runtime.library)];
  const stub = checkCompanion(board, runtime, sdk.stub, "DSP stub", `copy the SDK's *Stub.so to beside ${library}`);
  const skels = [
    ...ownSkelFolders(sdk, runtime.library).flatMap((folder) => here.list(folder, sdk.skel)),
    ...listedSkelFolders().flatMap((folder) => board.list(folder, sdk.skel)),
  ];
  if (skels.length === 0) {
    const fix = `copy the SDK's lib/hexagon-v*/unsigned/*Skel.so to beside ${library}, or into ADSP_LIBRARY_PATH`;
    return [stub, { subject: "DSP skel", text: "not found", fix }];
  }
  if (stub.fix) return [stub, { subject: "DSP skel", text: skels.join(", ") }];

  const generations = (files: string[]) => [...new Set(files.map((file) => /V\d+/.exec(basename(file))?.[0]))];
  const stubs = [here, board].flatMap((files) => files.list(dirname(stub.text), sdk.stub));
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

function checkDsp(sdk: Sdk, conclude: Conclusion, board: Board, runtime: Runtime | undefined): Finding[] {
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
    ...checkHalves(sdk, board, runtime),
  );
  return conclude(findings, runtime);
}

function checkGpu(board: Board, runtime: Runtime | undefined): Finding[] {
  const node = board.has(GPU_NODE) ? [board.checkNode(GPU_NODE)] : [];
  if (!runtime || runtime.devices.some(({ name }) => name === "gpu")) return node;
  const fix = "for the GPU, install the board's Adreno OpenCL driver";
  return [...node, checkCompanion(board, runtime, /^libOpenCL\.so$/, "libOpenCL.so", fix)];
}

/** On another maker's chip it finds nothing, since the CPU needs nothing. */
export function qualcommInspection(sdk: Sdk, conclude: Conclusion): Inspection {
  return (board, runtime) => {
    const chip = findChip(board);
    if (!chip && board.list("/dev", DSP_NODES).length === 0) return [];
    return [
      ...(chip ? [{ subject: "chip", text: chip }] : []),
      ...checkDsp(sdk, conclude, board, runtime),
      ...checkGpu(board, runtime),
    ];
  };
}
