// What usually goes wrong with NNRt on an OpenHarmony device.
import { dirname } from "node:path";
import { Board, type Finding, type Inspection } from "../board.ts";
import type { Runtime } from "../runtime.ts";

const OLDEST_LEVEL = 11;
const PARAMETER_FILES = ["/system/etc/param/ohos_const/ohos.para", "/system/etc/param/ohos.para"];
const SYSTEM_FOLDERS = ["/system/lib64/ndk", "/system/lib64", "/system/lib64/platformsdk"];
/** A driver runs in another process. Calls go through the first, and tensors through the second. */
const NODES = ["/dev/binder", "/dev/ashmem"];

function checkSystem(board: Board): Finding | undefined {
  const parameters = PARAMETER_FILES.map((file) => board.read(file) ?? "").join("\n");
  const [name = "OpenHarmony", level] = ["fullname", "apiversion"].map(
    (key) => parameters.match(new RegExp(`^const\\.ohos\\.${key}[ \\t]*=[ \\t]*"?([^"\\s]+)`, "m"))?.[1],
  );
  if (!level) return undefined;
  const finding = { subject: "system", text: `${name}, API level ${level}` };
  return Number(level) < OLDEST_LEVEL ? { ...finding, fix: "use OpenHarmony 4.1 (API level 11) or later" } : finding;
}

function findLibrary(board: Board, runtime: Runtime | undefined, pattern: RegExp): string | undefined {
  const beside = runtime ? new Board().list(dirname(runtime.library), pattern) : [];
  return [...beside, ...SYSTEM_FOLDERS.flatMap((folder) => board.list(folder, pattern))][0];
}

/** With a runtime that loaded, the loader has found it. */
function checkCore(board: Board): Finding[] {
  const has = (part: string) => findLibrary(board, undefined, new RegExp(`^libneural_network_${part}\\.so$`));
  if (!has("runtime") || has("core")) return [];
  const fix = "install it from the same system image as libneural_network_runtime.so";
  return [{ subject: "libneural_network_core.so", text: "not found", fix }];
}

function checkDrivers(board: Board, runtime: Runtime): Finding[] {
  const drivers = board.list("/vendor/lib64", /^libnnrt_(driver|(device_)?service).*\.so$/);
  const found = drivers.map((text) => ({ subject: "driver", text }));
  if (runtime.devices.length > 0) return found;
  const fix = drivers.length
    ? "see that nnrt_host is running, and that SELinux lets this process call it (`dmesg | grep nnrt`)"
    : "install the chip maker's NNRt driver; OpenHarmony has none of its own";
  return [...found, { subject: "devices", text: "NNRt lists none", fix }];
}

/** A device that an HDI driver provides refuses every offline model. The delegate can still use it. */
function checkOffline(board: Board, runtime: Runtime): Finding {
  const library = findLibrary(board, runtime, /^lib(hiai_foundation|neural_network_runtime_ext)\.so$/);
  return {
    subject: "offline models",
    text: library ?? "neither libhiai_foundation.so nor libneural_network_runtime_ext.so is here to take them",
  };
}

export const inspectNnrt: Inspection = (board, runtime) => {
  const system = checkSystem(board);
  if (!system && !runtime) return [];
  return [
    ...(system ? [system] : []),
    ...NODES.filter((node) => board.has(node)).map((node) => board.checkNode(node)),
    ...(runtime ? [...checkDrivers(board, runtime), checkOffline(board, runtime)] : checkCore(board)),
  ];
};
