// Decides where a model's kept values stay, and whether its caches grow in place. shim/backends/onnx/kept.c does it.
import type { GrowingCaches, LoadSettings, Pairs } from "../descriptor.ts";
import type { CheckedOptions } from "./options.ts";
import { releaseOf } from "./providers/choice.ts";
import type { Provider } from "./providers/list.ts";

/** From these releases on, a provider's GroupQueryAttention is known to take one longer buffer as past and present. */
const GROWS_SINCE: Readonly<Record<string, number>> = { cpu: 20, webgpu: 31 };
const KEEP_ON_DEVICE = ["webgpu", "cuda"];
/** A captured graph needs the same buffers in each run. The others change who orders copies, or how a cache is stored. */
const UNSUITED_OPTION = /graph|stream|external|kvCache/i;

export interface Keeping {
  readonly pairs: Pairs;
  readonly growingCaches: GrowingCaches | undefined;
}

function canKeepOnDevice([first, ...rest]: readonly Provider[], sessionOptions: Pairs): boolean {
  return (
    KEEP_ON_DEVICE.includes(first.name) &&
    rest.every(({ name }) => name === "cpu") &&
    ![...first.options.keys()].some((key) => UNSUITED_OPTION.test(key)) &&
    // These are the provider's options by another way, which the session that copies to the device would not get.
    !sessionOptions.some(([key]) => key.startsWith("config.ep."))
  );
}

export function planKeeping(
  { version, feedsBack, options }: LoadSettings<CheckedOptions>,
  providers: readonly Provider[],
  caches: GrowingCaches | undefined,
): Keeping {
  const [{ name, plugin }] = providers;
  // A plugin has a version of its own.
  const growingCaches = !plugin && releaseOf(version) >= GROWS_SINCE[name] ? caches : undefined;
  if (name === "cpu") return { pairs: [], growingCaches };
  if (!canKeepOnDevice(providers, options.pairs ?? [])) return { pairs: [], growingCaches: undefined };
  // The drop-in compares its other outputs with those of the run before, so it needs them in the host's memory.
  const which = feedsBack ? "outputs" : growingCaches && "updates";
  return { pairs: which ? [["keep-on-device", which]] : [], growingCaches };
}
