// What usually goes wrong on a machine with an Ascend chip.
import { dirname, join } from "node:path";
import { Board, checkCompanion, type Finding, type Inspection } from "../board.ts";
import type { Runtime } from "../runtime.ts";

const CHIPS = /^v?davinci\d+$/;
const MANAGER = "/dev/davinci_manager";
/** A server with cards has the first two, and a board the others. */
const OTHER_NODES = ["/dev/devmm_svm", "/dev/hisi_hdc", "/dev/svm0", "/dev/ts_aisle"];
const DRIVER_LIBRARY = "libascend_hal.so";
const INTO_CONTAINER = "or, in a container, pass it in with --device";

const field = (text: string | undefined, name: string) => text?.match(new RegExp(`^${name}=(.+)`, "mi"))?.[1].trim();

function checkNodes(board: Board, chips: readonly string[]): Finding[] {
  const absent = (subject: string) => ({ subject, text: "not found", fix: `install the driver ${INTO_CONTAINER}` });
  return [
    ...(chips.length > 0 ? chips.map((path) => board.checkNode(path)) : [absent("/dev/davinci0")]),
    board.has(MANAGER) ? board.checkNode(MANAGER) : absent(MANAGER),
    ...OTHER_NODES.filter((path) => board.has(path)).map((path) => board.checkNode(path)),
  ];
}

function driverFolder(board: Board): string {
  return join(
    field(board.read("/etc/ascend_install.info"), "Driver_Install_Path_Param") ?? "/usr/local/Ascend",
    "driver",
  );
}

function checkDriver(board: Board): Finding {
  const version = field(board.read(join(driverFolder(board), "version.info")), "Version");
  return { subject: "driver", text: version ?? board.read("/etc/sys_version.conf") ?? "its version is not known" };
}

/** The library's own version is only that of its interface. */
function checkRelease({ library }: Runtime): Finding[] {
  const files = ["share/info/runtime/version.info", "runtime/version.info"];
  const [version] = files.flatMap(
    (file) => field(new Board().read(join(dirname(library), "..", file)), "Version") ?? [],
  );
  return version ? [{ subject: "CANN", text: version }] : [];
}

/** CANN's libraries need this one of the driver's. */
function checkDriverLibrary(board: Board, runtime: Runtime | undefined): Finding {
  const folders = [join(driverFolder(board), "lib64/driver"), join(driverFolder(board), "lib64"), "/usr/lib64"];
  const path = folders.map((folder) => join(folder, DRIVER_LIBRARY)).find((each) => board.has(each));
  const fix = "install the driver or, in a container, mount its folder";
  if (path) return { subject: DRIVER_LIBRARY, text: path };
  return runtime
    ? checkCompanion(board, runtime, /^libascend_hal\.so$/, DRIVER_LIBRARY, fix)
    : { subject: DRIVER_LIBRARY, text: "not found", fix };
}

export const inspectAscend: Inspection = (board, runtime) => {
  const chips = board.list("/dev", CHIPS);
  if (!runtime && chips.length === 0 && !board.has(MANAGER)) return [];
  const findings = [...checkNodes(board, chips), checkDriver(board), checkDriverLibrary(board, runtime)];
  if (!runtime) {
    const fix = "install CANN's toolkit or its nnrt package, and source its set_env.sh, which sets LD_LIBRARY_PATH";
    return [...findings, { subject: "CANN", text: "there is a chip, but AscendCL did not start", fix }];
  }
  if (chips.length > 0 && runtime.devices.length === 0) {
    const fix = "check ASCEND_RT_VISIBLE_DEVICES, and that `npu-smi info` lists the chip";
    findings.push({ subject: "devices", text: "AscendCL finds none", fix });
  }
  return [...findings, ...checkRelease(runtime)];
};
