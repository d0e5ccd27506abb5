// The providers that need only a few lines each.
import { show } from "../../../../base/error.ts";
import { unsupported } from "../../planning.ts";
import type { SetUp, Setup, Wish } from "./setup.ts";

/** This is for a provider whose exported function takes at most one number, which `key` may give. */
function byNumber({ name, options, settings }: Wish, otherwise: number, key?: string): Setup {
  const refused = [...options].find(([given, value]) => given !== key || !/^\d{1,9}$/.test(value));
  if (refused)
    throw unsupported(settings, `give the ${name} provider ${refused[0]}: ${show(refused[1])} in ${settings.version}`);
  return { argument: Number(options.get(key ?? "") ?? otherwise) };
}

export const migraphx: SetUp = (wish) => {
  if (wish.release < 23) return byNumber(wish, 0, "device_id");
  const cache = (folder: string) => ({ migraphx_model_cache_dir: folder });
  return {
    lower: ["float16", "bfloat16"],
    defaults: {
      migraphx_fp16_enable: wish.precision === "float16",
      migraphx_bf16_enable: wish.precision === "bfloat16",
    },
    cache: wish.options.has("migraphx_model_cache_dir") ? undefined : cache,
  };
};

/** DirectML lowers only a node that has no float32 tensor. */
export const dml: SetUp = ({ options }) => ({ accelerator: options.get("device_filter") === "npu" ? "npu" : "gpu" });

/** Left alone, it computes in float16. */
export const cann: SetUp = ({ precision }) => ({
  lower: ["float16"],
  defaults: { precision_mode: precision === "float16" ? "force_fp16" : "must_keep_origin_dtype" },
});

/** The first of its flags allows float16. */
export const nnapi: SetUp = (wish) => ({ lower: ["float16"], ...byNumber(wish, Number(wish.precision === "float16")) });

/** The number asks for an arena. */
export const armnn: SetUp = (wish) => byNumber(wish, 1);

/** These take no number, or one that would allow inexact arithmetic. */
export const withNoOptions: SetUp = (wish) => byNumber(wish, 0);
