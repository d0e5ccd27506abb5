// Qualcomm's provider. The library that its options name decides where a model runs.
import { isWindows } from "../../../../base/system.ts";
import { unsupported } from "../../planning.ts";
import type { SetUp } from "./setup.ts";

const BACKENDS = { cpu: "Cpu", gpu: "Gpu", npu: "Htp", dsp: "Htp" } as const;

/** Once it has been told of a chip, the emulator in this process stays that chip. */
let hasNamedChip = false;

export const qnn: SetUp = ({ accelerator: wished, options, plugin, precision, settings }) => {
  const given = options.get("backend_type") ?? options.get("backend_path");
  const backend = given ?? BACKENDS[wished];
  const accelerator = /cpu(\.\w+)?$/i.test(backend) ? "cpu" : /gpu(\.\w+)?$/i.test(backend) ? "gpu" : "npu";
  // An x86-64 machine emulates the HTP, and does so in float32 unless it is told of a chip.
  const [isEmulated, namesChip] = [accelerator === "npu" && process.arch === "x64", options.has("soc_model")];
  const inheritsChip = isEmulated && hasNamedChip && !namesChip && !settings.isApart;
  const isFloat16Only = isEmulated ? namesChip || inheritsChip : accelerator === "npu";
  if (precision === "float32" && isFloat16Only)
    throw unsupported(settings, "compute in float32 on Qualcomm's HTP, which has only float16; leave precision out");
  hasNamedChip ||= isEmulated && namesChip && !settings.isApart;
  return {
    accelerator,
    lower: accelerator !== "npu" ? [] : plugin ? ["float16", "bfloat16"] : ["float16"],
    defaults: {
      // A plugin finds a backend by its type in its own folder. Older builds have only the path.
      backend_type: !given && plugin !== undefined && backend.toLowerCase(),
      backend_path: !given && !plugin && (isWindows ? `Qnn${backend}.dll` : `libQnn${backend}.so`),
      enable_htp_fp16_precision: precision === "float16",
      htp_bf16_enable: precision === "bfloat16",
    },
    // Where ONNX Runtime finds no such hardware, as on Linux, the plugin lists itself under the CPU.
    deviceKinds: [accelerator, "cpu"],
    cache: accelerator === "npu" && !inheritsChip ? "context" : undefined,
  };
};
