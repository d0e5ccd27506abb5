// Says what ONNX Runtime's messages mean, and what to do.
import { platformName } from "../../../base/places.ts";
import type { LoadSettings } from "../descriptor.ts";
import { byVersion } from "../search.ts";
import { recipes } from "./recipes.ts";

type Runtime = Pick<LoadSettings<unknown>, "library" | "version">;

const nameOf = ({ library, version }: Runtime): string => `ONNX Runtime ${version} at ${library}`;

function howToUpgrade({ version }: Runtime): string {
  const pinned = recipes.find(({ platforms }) => platforms.includes(platformName()))?.version;
  return pinned && byVersion(pinned, version) < 0
    ? `run \`tenon install onnx\`, which gets ${pinned}`
    : "give libraryPath a newer build";
}

const MEANINGS: readonly (readonly [RegExp, (runtime: Runtime) => string])[] = [
  [
    /is not a registered function\/op|No Op registered for|No opset import for domain|Could not find an implementation/,
    (runtime) =>
      `it has an operator that ${nameOf(runtime)} lacks. If that is a custom one, give its library in onnx.customOps, and otherwise ${howToUpgrade(runtime)}`,
  ],
  [
    /protobuf parsing failed|ORT model verification failed|No graph was found|Missing opset/i,
    () => "the file is truncated, damaged or not an ONNX model",
  ],
  [
    /Unsupported model IR version|is under development and support for this is limited/,
    (runtime) =>
      `the model is newer than ${nameOf(runtime)}; export it for an older version, or ${howToUpgrade(runtime)}`,
  ],
  [
    /QNN\w* provider takes none of the model's nodes$/,
    () => "Qualcomm's provider needs fixed shapes, which onnx.dimensions gives, and operators that it has",
  ],
  [
    /libcuda\.so\.1: cannot open/,
    () => "NVIDIA's driver is not installed. Install it, or give a container the GPU, as `docker run --gpus all` does",
  ],
  [
    /CUDA failure 3[45]\b/,
    () =>
      "NVIDIA's driver is missing or too old for this CUDA. CUDA 13 needs driver 580 or later, and on a Jetson JetPack 7",
  ],
  [/CUDA failure 100\b/, () => "NVIDIA's driver finds no GPU"],
  [
    /libnv(infer|onnxparser)\w*\.so[.\d]*: cannot open/,
    () => "TensorRT is not installed where the system's loader looks",
  ],
  [
    /lib(onnxruntime_providers_(cuda|tensorrt|shared)|cu(dart|blas|blasLt|rand|fft|dnn))\.so[.\d]*: cannot open/,
    (runtime) => `${nameOf(runtime)} lacks the provider's libraries. For CUDA, run \`tenon install onnx --gpu\``,
  ],
  [
    /libonnxruntime_providers_\w+\.so: cannot open/,
    (runtime) => `${nameOf(runtime)} lacks the provider's libraries; give libraryPath a build that has them beside it`,
  ],
];

export const explain = (message: string, runtime: Runtime): string | undefined =>
  MEANINGS.find(([pattern]) => pattern.test(message))?.[1](runtime);
