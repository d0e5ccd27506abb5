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

interface QnnDevice {
  id: number;
  /** The default is all of the device's cores. */
  cores?: readonly number[];
}

/** QNN's own options. */
export interface QnnOptions {
  /** The SDK to use, such as "2.47"; by default the highest that is found. */
  version?: string;
  /** Needed for a model .so, which runs as part of this process and so can do anything. */
  allowNativeCode?: boolean;
  /** The HTP's clocks; by default they are left alone. */
  performanceMode?: keyof typeof PERFORMANCE_MODES;
  /** In microseconds: how long the CPU may take to wake for the HTP's answer, and how long it polls first. */
  rpcControlLatency?: number;
  rpcPollingTime?: number;
  /** The HTP devices and cores to use, from among `devices`. */
  devices?: readonly QnnDevice[];
  /** Keeps tensors in memory that a board's DSP maps once, instead of on every run. */
  sharedBuffer?: boolean;
  /** Multiplies the first dimension of every input and output. A run does that many items in turn. */
  batchSize?: number;
  /** The path of an HTP extension file. What is also given above wins. */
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
