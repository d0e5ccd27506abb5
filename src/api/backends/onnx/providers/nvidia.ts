// NVIDIA's providers. Left alone, they round float32 to TF32, which has the digits of float16.
import { fs, path } from "../../../../base/builtins.ts";
import type { SetUp, Setup, Wish } from "./setup.ts";

/** Each comes after those that it needs. cuDNN finds its own parts. */
const LIBRARIES = ["cudart", "cublasLt", "cublas", "curand", "nvrtc-builtins", "nvrtc", "nvJitLink", "cufft", "cudnn"];

/** A provider does not look for NVIDIA's libraries in its own folder, where `tenon install` puts them. */
function librariesBeside({ plugin, settings }: Wish): string[] {
  const folder = path().dirname(plugin?.library ?? settings.library);
  // A system's folder may have several versions, among which its loader chooses.
  if (!fs().existsSync(path().join(folder, "SHA256SUMS"))) return [];
  const files = fs().readdirSync(folder);
  return LIBRARIES.flatMap((name) => files.find((file) => file.startsWith(`lib${name}.so.`)) ?? []).map((file) =>
    path().join(folder, file),
  );
}

const keepsFloat32 = ({ precision = "float32" }: Wish): boolean => precision === "float32";

/** This is for a provider that has no option for it. All of NVIDIA's libraries in the process then obey. */
const withoutTf32 = (wish: Wish): Setup["environment"] =>
  keepsFloat32(wish) ? { NVIDIA_TF32_OVERRIDE: process.env.NVIDIA_TF32_OVERRIDE ?? "0" } : undefined;

/** TF32 holds every value of either lower precision. */
export const cuda: SetUp = (wish) => ({
  lower: ["float16", "bfloat16"],
  needs: librariesBeside(wish),
  ...(wish.release < 18 ? { environment: withoutTf32(wish) } : { defaults: { use_tf32: keepsFloat32(wish) ? 0 : 1 } }),
});

export const tensorrt: SetUp = (wish) => ({
  lower: wish.release < 23 ? ["float16"] : ["float16", "bfloat16"],
  needs: librariesBeside(wish),
  defaults: { trt_fp16_enable: wish.precision === "float16", trt_bf16_enable: wish.precision === "bfloat16" },
  environment: withoutTf32(wish),
  cache: [...wish.options.keys()].some((key) => /^trt_(engine_cache|dump_ep_context)/.test(key))
    ? undefined
    : (folder) => ({ trt_engine_cache_enable: true, trt_engine_cache_path: folder }),
});

export const tensorrtRtx: SetUp = (wish) => ({ environment: withoutTf32(wish), cache: "context" });
