// QNN's options, given directly or in the HTP extension file that Qualcomm's and AidLite's tools read.
import { fs, path } from "../../../base/builtins.ts";
import {
  between,
  checkBoolean,
  checkFields,
  checkPath,
  checkRecord,
  checkText,
  listOf,
  oneOf,
} from "../../../base/check.ts";
import { fileProblemOf, invalid, show, TenonError } from "../../../base/error.ts";
import { decodeText } from "../../../base/text.ts";

/**
 * For each mode: whether the clock may scale, the longest sleep in microseconds, and the voltage corner.
 */
export const PERFORMANCE_MODES = {
  burst: [false, 40, 0xa0],
  "sustained-high-performance": [false, 40, 0xa0],
  "high-performance": [false, 100, 0x80],
  balanced: [true, 1000, 0x70],
  "low-balanced": [true, 1000, 0x60],
  "high-power-saver": [true, 1000, 0x50],
  "power-saver": [true, 1000, 0x40],
  "low-power-saver": [true, 1000, 0x30],
} as const;

/** One of Qualcomm's HTP devices. An entry of an interpreter's `devices` can be given as it is. */
interface QnnDevice {
  id: number;
  /** The default is all of the device's cores. */
  cores?: readonly number[];
}

/**
 * The options of Qualcomm's QNN. They go under `qnn` in a config. An option for the HTP, which is the NPU, also puts
 * the model there.
 *
 * Both `accelerator: "npu"` and `"dsp"` mean the HTP, which on x86-64 is Qualcomm's emulator. A context binary runs on
 * the processor that it was compiled for. A `.dlc` goes to the first of the CPU, the HTP and the GPU that takes it.
 *
 * Tenon also looks for an SDK in `QAIRT_SDK_ROOT`, `QNN_SDK_ROOT`, `/opt/qcom/aistack` and `/opt/qairt`. It puts that
 * SDK's DSP libraries first in `ADSP_LIBRARY_PATH`, and in `DSP_LIBRARY_PATH` if that is set.
 *
 * - A process can use only one SDK, and loads one model at a time.
 * - A `.dlc` needs QNN 2.40, and has run only on 2.47 to 2.51. The emulator leaks about 56 KB each time that it
 *   compiles one.
 * - An input or output cannot be quantised in blocks, or to fewer bits than its type has.
 * - A model `.so`, shared buffers, clocks and the DSP's library path are tested only against doubles.
 */
export interface QnnOptions {
  /** The SDK to use, such as "2.47". The default is the highest that is found. */
  version?: string;
  /** A model .so needs true, because it runs as part of the process and so can do anything. */
  allowNativeCode?: boolean;
  /** Sets the HTP's clocks. The default follows a manager's `frequency`, and otherwise leaves them alone. */
  performanceMode?: keyof typeof PERFORMANCE_MODES;
  /** How many microseconds the CPU may take to wake for the HTP's answer. */
  rpcControlLatency?: number;
  /** How many microseconds the CPU polls for the HTP's answer before it sleeps. */
  rpcPollingTime?: number;
  /** The HTP devices and cores to use, from among the interpreter's `devices`. */
  devices?: readonly QnnDevice[];
  /** True keeps tensors in memory that a board's DSP maps once, and not in every run. */
  sharedBuffer?: boolean;
  /** Multiplies the first dimension of every input and output. A run does that many items in turn. */
  batchSize?: number;
  /**
   * The path of an HTP extension file. The other options win over it. Tenon takes only its `devices` and their `cores`,
   * and refuses any other key. A context binary's file may also have `graphs`, which are already compiled in.
   */
  extensionConfig?: string;
}

const MAX_FILE_BYTES = 1_000_000;
const anId = between(0, 2 ** 32 - 1);

export function checkQnnOptions(value: unknown): QnnOptions {
  return checkFields<QnnOptions>(value, "qnn", {
    version: checkText,
    allowNativeCode: checkBoolean,
    performanceMode: oneOf(PERFORMANCE_MODES),
    rpcControlLatency: between(0, 65535),
    rpcPollingTime: between(0, 9999),
    // An entry of `devices` can be given as it is.
    devices: listOf((entry, what) => {
      const { id, cores } = checkRecord(entry, what);
      return {
        id: anId(id, `${what}.id`),
        cores: cores === undefined ? undefined : listOf(anId)(cores, `${what}.cores`),
      };
    }),
    sharedBuffer: checkBoolean,
    batchSize: between(1, 65536),
    extensionConfig: checkPath,
  });
}

function readJson(file: string): Record<string, unknown> {
  try {
    if (fs().statSync(file).size > MAX_FILE_BYTES) throw new Error(`it has over ${MAX_FILE_BYTES} bytes`);
    return checkRecord(JSON.parse(decodeText(fs().readFileSync(file))), "Its content");
  } catch (error) {
    throw invalid(`Cannot read qnn.extensionConfig, ${file}: ${fileProblemOf(error)}`);
  }
}

/** Refuses a key that would otherwise do nothing. */
function entriesOf(value: unknown, known: readonly string[], file: string): Record<string, unknown>[] {
  return [value ?? []].flat().map((entry) => {
    const other = Object.keys(checkRecord(entry, `An entry in ${file}`)).find((key) => !known.includes(key));
    if (other)
      throw new TenonError(
        "UNSUPPORTED",
        `${file} sets ${show(other)}, which Tenon cannot; there it takes ${known.join(", ")}`,
      );
    return entry as Record<string, unknown>;
  });
}

/** `isCompiled` says that the model is a context binary, into which the file's "graphs" were built. */
export function readExtensionConfig(first: string, isCompiled: boolean): QnnOptions {
  let [file, content] = [first, readJson(first)];
  if (content.backend_extensions) {
    const { config_file_path: inner } = checkRecord(content.backend_extensions, `backend_extensions in ${first}`);
    file = path().resolve(path().dirname(first), checkText(inner, `config_file_path in ${first}`));
    content = readJson(file);
  }
  entriesOf(content, isCompiled ? ["devices", "graphs"] : ["devices"], file);
  // A device knows its own chip, so the last three say nothing new.
  const devices = entriesOf(content.devices, ["device_id", "cores", "soc_id", "soc_model", "dsp_arch"], file).map(
    (device) => ({
      id: device.device_id ?? 0,
      cores: entriesOf(device.cores, ["core_id", "perf_profile", "rpc_control_latency", "rpc_polling_time"], file),
    }),
  );
  const cores = devices.flatMap((device) => device.cores);
  function shared(key: string): unknown {
    const values = new Set(cores.flatMap((core) => core[key] ?? []));
    if (values.size > 1) throw new TenonError("UNSUPPORTED", `${file} gives its cores different values of ${key}`);
    return [...values][0];
  }
  const profile = shared("perf_profile");
  const options = {
    performanceMode:
      profile === "default" ? undefined : typeof profile === "string" ? profile.replaceAll("_", "-") : profile,
    rpcControlLatency: shared("rpc_control_latency"),
    rpcPollingTime: shared("rpc_polling_time"),
    devices:
      devices.length === 0
        ? undefined
        : devices.map(({ id, cores }) => ({
            id,
            cores: cores.length === 0 ? undefined : cores.map((core) => core.core_id ?? 0),
          })),
  };
  try {
    return checkQnnOptions(options);
  } catch (error) {
    throw invalid(`In ${file}: ${fileProblemOf(error)}`);
  }
}
