// ONNX Runtime's execution providers: their names, and which of them a config asks for.
import { checkChoice, checkOptions } from "../../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../../base/error.ts";
import type { OnnxOutline } from "../../model/onnx-file.ts";
import type { Accelerator, DeviceInfo, LoadSettings, Pairs } from "../descriptor.ts";
import { checkSettings } from "../planning.ts";

export interface Provider {
  name: string;
  options: Pairs;
}

/** Each has the name that the C interface takes, and what it drives. GPUs are in order of preference. */
export const PROVIDERS: Readonly<Record<string, readonly [string, Accelerator]>> = {
  cpu: ["CPU", "cpu"],
  xnnpack: ["XNNPACK", "cpu"],
  cuda: ["CUDA", "gpu"],
  migraphx: ["MIGraphX", "gpu"],
  dml: ["DML", "gpu"],
  coreml: ["CoreML", "gpu"],
  webgpu: ["WebGPU", "gpu"],
  tensorrt: ["TensorRT", "gpu"],
  qnn: ["QNN", "npu"],
};
export const PROVIDER_NAMES: readonly string[] = Object.keys(PROVIDERS);

export function checkProviders(value: unknown): Provider[] {
  if (!Array.isArray(value) || value.length === 0)
    throw invalid(`onnx.providers must be a non-empty array, got ${show(value)}`);
  const providers = Array.from(value, (entry) => {
    const { name, options } = checkOptions(
      typeof entry === "string" ? { name: entry } : entry,
      ["name", "options"],
      "A provider",
    );
    return {
      name: checkChoice(name, PROVIDER_NAMES, "A provider"),
      options: checkSettings(options, "provider.", "A provider's options"),
    };
  });
  const cpu = providers.findIndex(({ name }) => name === "cpu");
  if (cpu >= 0 && (cpu < providers.length - 1 || providers[cpu].options.length > 0)) {
    throw invalid('The "cpu" provider takes every node, so it can only come last, and it has no options');
  }
  return providers;
}

/** On Qualcomm's chips, "dsp" and "npu" are one device. */
function drives(provider: string, accelerator: Accelerator): boolean {
  return PROVIDERS[provider][1] === (accelerator === "dsp" ? "npu" : accelerator);
}

function notInBuild(what: string, devices: readonly DeviceInfo[]): TenonError {
  const names = showAll(devices.map(({ name }) => name));
  return new TenonError(
    "UNSUPPORTED",
    `This build of ONNX Runtime has no ${what}; it has ${names}. Give libraryPath a build that does`,
  );
}

/** These give a tensor of their first input's shape. */
const KEEPS_SHAPE = ["Cast", "DequantizeLinear", "Identity", "QuantizeLinear"];

/** The channels of a filter that is fed or computed are not among the stored ones. */
function computesFilter({ nodes = [], inputs }: OnnxOutline): boolean {
  const computed = new Set(inputs.map(({ name }) => name));
  for (const node of nodes) {
    if (node.op === "Conv" && computed.has(node.inputs[1])) return true;
    if (node.op === "Constant" || (KEEPS_SHAPE.includes(node.op) && !computed.has(node.inputs[0]))) continue;
    for (const name of node.outputs) computed.add(name);
  }
  return false;
}

/**
 * In its default layout, WebGPU's Conv gives wrong values for 6, 9, 15, 18… input channels, such as Silero VAD's 129.
 * The other layout is right but slower, so it is only for a model that may have such a node.
 */
export function withSafeLayout(provider: Provider, outline: OnnxOutline | undefined): Provider {
  const key = "provider.preferredLayout";
  if (provider.name !== "webgpu" || provider.options.some(([given]) => given === key)) return provider;
  const isSafe =
    outline &&
    !computesFilter(outline) &&
    [...outline.filterChannels].every((count) => count <= 3 || count % 3 > 0 || count % 4 === 0);
  return isSafe ? provider : { ...provider, options: [...provider.options, [key, "NCHW"]] };
}

/** Each list is one attempt. */
export function chooseProviders({
  accelerator,
  options,
  devices,
}: LoadSettings<{ providers: Provider[] }>): Provider[][] {
  const inBuild = (name: string) => devices.some((device) => device.name === name);
  const named = options.providers;
  if (named) {
    const missing = named.find(({ name }) => !inBuild(name));
    if (missing) throw notInBuild(`"${missing.name}" provider`, devices);
    if (accelerator && !drives(named[0].name, accelerator)) {
      throw invalid(`accelerator is "${accelerator}", but the first provider, "${named[0].name}", does not drive one`);
    }
    return [named];
  }
  if (!inBuild("cpu")) throw notInBuild("provider for the cpu", devices);
  if (!accelerator || accelerator === "cpu") return [[{ name: "cpu", options: [] }]];
  const candidates = PROVIDER_NAMES.filter((name) => drives(name, accelerator) && inBuild(name));
  if (candidates.length === 0) throw notInBuild(`provider for the ${accelerator}`, devices);
  return candidates.map((name) => [
    { name, options: name === "qnn" ? [["provider.backend_path", "libQnnHtp.so"]] : [] },
  ]);
}
