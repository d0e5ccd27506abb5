// Intel's provider. Left alone, it computes in float16 on a GPU. An NPU has no float32.
import { isRecord } from "../../../../base/check.ts";
import { invalid, show } from "../../../../base/error.ts";
import type { Accelerator } from "../../descriptor.ts";
import { unsupported } from "../../planning.ts";
import type { SetUp, Setup, Wish } from "./setup.ts";

function readConfig(text = "{}"): Record<string, object> {
  try {
    const config = JSON.parse(text);
    if (isRecord(config)) return config as Record<string, object>;
  } catch {
    // It is refused below.
  }
  throw invalid(`The OpenVINO provider's load_config must be a JSON object, got ${show(text)}`);
}

/** The plugin takes OpenVINO's own properties, and refuses the provider's usual options. */
function forPlugin({ options }: Wish, device: string, bits: number): Setup {
  const config = readConfig(options.get("load_config"));
  config[device] = { INFERENCE_PRECISION_HINT: `f${bits}`, ...config[device] };
  return { overrides: { load_config: JSON.stringify(config) }, cache: "context" };
}

function forBuild({ options, release }: Wish, device: string, bits: number): Setup {
  const cache = options.has("cache_dir") ? undefined : (folder: string) => ({ cache_dir: folder });
  const type = options.get("device_type") ?? device;
  // The older way puts the precision in the device's type, as in "GPU_FP32".
  if (type.includes("_")) return { cache };
  if (release < 18) return { overrides: { device_type: `${type}_FP${bits}` }, cache };
  return { defaults: { device_type: type, precision: `FP${bits}` }, cache };
}

export const openvino: SetUp = (wish) => {
  // A type such as "AUTO:GPU,CPU" has the most wanted first.
  const device = /[CGN]PU/.exec(wish.options.get("device_type") ?? "")?.[0] ?? wish.accelerator.toUpperCase();
  if (device === "NPU" && wish.precision === "float32")
    throw unsupported(wish.settings, "compute in float32 on Intel's NPU, which has only float16; leave precision out");
  const bits = device === "NPU" || wish.precision === "float16" ? 16 : 32;
  return {
    accelerator: device.toLowerCase() as Accelerator,
    lower: device === "CPU" ? [] : ["float16"],
    ...(wish.plugin ? forPlugin : forBuild)(wish, device, bits),
  };
};
