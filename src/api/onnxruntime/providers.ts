// `executionProviders`, in the terms of the onnx backend.
import { ifGiven } from "../../base/check.ts";
import { show, showAll, TenonError } from "../../base/error.ts";
import { COREML_FLAGS, COREML_WITHOUT_FLAGS } from "../backends/onnx/providers/coreml.ts";
import { KNOWN } from "../backends/onnx/providers/list.ts";
import type { Settings } from "../backends/planning.ts";
import { backendNamed } from "../backends/registry.ts";
import { surveyBackend } from "../backends/survey.ts";
import {
  expectBoolean,
  expectInteger,
  expectList,
  expectObject,
  expectString,
  outOfRange,
  warnUnused,
} from "./complaints.ts";

export interface Provider {
  readonly name: string;
  readonly options: Settings;
}

export interface ProviderChoice {
  /** To try in turn. The CPU takes what a list's providers leave, so an empty one is the CPU alone. */
  readonly attempts: readonly (readonly Provider[])[];
  readonly arena: boolean | undefined;
}

const PROVIDER_NAMES = [...KNOWN.keys()];

/** They need libraries that no package of ONNX Runtime has inside. */
const UNBUNDLED = ["cuda", "migraphx", "rocm", "tensorrt", "nvtensorrtrtx", "openvino", "vitisai", "cann"];

const DEVICE_ID = { deviceId: "device_id" };
const WEBGPU_OPTIONS = [
  "preferredLayout",
  "forceCpuNodeNames",
  "validationMode",
  "enableRobustness",
  "enableMatmulFp32Accumulation",
  ...["storage", "uniform", "queryResolve", "default"].map((buffer) => `${buffer}BufferCacheMode`),
];

/** An option maps to its key in the C interface, and a flag to the key and the value that it stands for. */
const KEYS: Readonly<Record<string, Readonly<Record<string, string | readonly [string, string]>>>> = {
  cuda: DEVICE_ID,
  tensorrt: DEVICE_ID,
  migraphx: DEVICE_ID,
  dml: DEVICE_ID,
  webgpu: Object.fromEntries(WEBGPU_OPTIONS.map((name) => [name, name])),
  qnn: { backendType: "backend_type", backendPath: "backend_path", enableFp16Precision: "enable_htp_fp16_precision" },
  coreml: {
    enableOnSubgraph: "EnableOnSubgraphs",
    useCPUOnly: ["MLComputeUnits", "CPUOnly"],
    useCPUAndGPU: ["MLComputeUnits", "CPUAndGPU"],
    onlyEnableDeviceWithANE: ["MLComputeUnits", "CPUAndNeuralEngine"],
  },
};

function textOf(value: unknown): string {
  return Array.isArray(value) ? value.join("\n") : String(typeof value === "boolean" ? Number(value) : value);
}

/** They mean what they do in onnxruntime-node, where Core ML lowers precision unless one asks for an MLProgram. */
function fromCoreMlFlags(value: unknown): Settings {
  const flags = expectInteger(value, "coreMlFlags", 0, 0x3f);
  const set = COREML_FLAGS.filter(([flag]) => flags & flag);
  if (set.filter(([, key]) => key === "MLComputeUnits").length > 1)
    throw outOfRange("coreMlFlags", "a number with at most one of the flags 0x1, 0x4 and 0x20", flags);
  return { ...COREML_WITHOUT_FLAGS, ...Object.fromEntries(set.map(([, key, setting]) => [key, setting])) };
}

function translate(name: string, given: Record<string, unknown>): Settings {
  const keys = KEYS[name] ?? {};
  const { coreMlFlags, ...others } = given;
  const hasFlags = name === "coreml" && coreMlFlags !== undefined;
  const options = { ...(hasFlags && fromCoreMlFlags(coreMlFlags)) };
  for (const [option, value] of Object.entries(hasFlags ? others : given)) {
    if (value === undefined || option === "name" || (name === "cpu" && option === "useArena")) continue;
    const key = Object.hasOwn(keys, option) ? keys[option] : undefined;
    if (!key) warnUnused(`The ${name} provider's option ${option}`);
    else if (typeof key !== "string") Object.assign(options, value ? { [key[0]]: key[1] } : {});
    else if (textOf(value)) options[key] = textOf(value);
  }
  return options;
}

/** All together, then each alone, and last the CPU if it was listed. */
export function chooseProviders(value: unknown = []): ProviderChoice {
  const entries = expectList(value, "executionProviders", (entry) =>
    typeof entry === "string" ? { name: entry } : expectObject(entry, "An execution provider"),
  );
  const names = entries.map(({ name }) => expectString(name, "An execution provider's name"));
  const unknown = names.filter((name) => !PROVIDER_NAMES.includes(name));
  if (names.length > 0 && unknown.length === names.length)
    throw new TenonError(
      "UNSUPPORTED",
      `There is no execution provider ${showAll(names)}; there are ${showAll(PROVIDER_NAMES)}`,
    );
  for (const name of unknown) warnUnused(`The execution provider ${show(name)}`);

  const known = entries.flatMap((entry, at) =>
    unknown.includes(names[at]) ? [] : [{ name: names[at], options: translate(names[at], entry) }],
  );
  const others = known.filter(({ name }) => name !== "cpu");
  const attempts = [others, ...(others.length > 1 ? others.map((provider) => [provider]) : [])];
  if (others.length > 0 && others.length < known.length) attempts.push([]);
  const cpu: Record<string, unknown> | undefined = entries[names.indexOf("cpu")];
  return { attempts, arena: ifGiven(cpu?.useArena, (given) => expectBoolean(given, "useArena")) };
}

/**
 * Lists the execution providers in the build of ONNX Runtime that a session would use. One that is not `bundled` needs
 * further libraries. This installs nothing, so it lists only the CPU if it finds no build.
 *
 * @throws `SHIM_UNAVAILABLE` if Tenon's own native library cannot be loaded.
 * @example
 * ```ts
 * const hasCuda = listSupportedBackends().some(({ name }) => name === "cuda");
 * ```
 */
export function listSupportedBackends(): { name: string; bundled: boolean }[] {
  const built = surveyBackend(backendNamed("onnx")).runtime?.devices.map(({ name }) => name) ?? ["cpu"];
  return PROVIDER_NAMES.filter((name) => built.includes(name))
    .map((name) => ({ name, bundled: !UNBUNDLED.includes(name) }))
    .sort((a, b) => Number(b.bundled) - Number(a.bundled));
}
