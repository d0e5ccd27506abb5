// Importing this lets an Interpreter load models here. What only some programs need is loaded on first use.
import "../tensor/with-shim.ts";
import { invalid } from "../../base/error.ts";
import { onDemand } from "../../base/on-demand.ts";
import type { BackendDefinition } from "../backends/definition.ts";
import { addBackend } from "../backends/registry.ts";
import { type ModelSource, partsOf, toModel, withProgress } from "../model/model.ts";
import { checkConfig } from "./config.ts";
import { type Built, provideRunners } from "./interpreter.ts";
import type { ModelInfo } from "./model-info.ts";
import { NativeRunner } from "./native/runner.ts";
import { type OpenOptions, openRunner, readOpenOptions } from "./opening.ts";

export { Interpreter } from "./interpreter.ts";

function build(source: ModelSource, config: unknown, onProgress: unknown): Built {
  const [checked, model] = [checkConfig(config), toModel(source)];
  return {
    runner: new NativeRunner(withProgress(partsOf(model), onProgress), checked),
    context: Object.freeze({ model, config: checked.config }),
  };
}

provideRunners({
  build(source, options) {
    const { config, onProgress, cancellation } = readOpenOptions(options);
    if (cancellation.signal) throw invalid("build takes no signal; close() stops init() and load()");
    return build(source, config, onProgress);
  },
  *open(source, options) {
    const { config, onProgress, cancellation } = readOpenOptions(options);
    const built = build(source, config, onProgress);
    yield* openRunner(built.runner, cancellation);
    return built;
  },
  connect: async (serverUrl, options) => (await import("./http/on-demand.ts")).HttpRunner.connect(serverUrl, options),
  tune: async (source, feeds, options) => (await import("./tuning/tune.ts")).tune(source, feeds, options),
});

/**
 * Describes a model, which it loads and then closes. Of an Ascend `.om` file it reads only the header, into `om`, and
 * so needs no device.
 *
 * @throws `INVALID_MODEL` if the model is missing or damaged.
 * @throws Whatever `Interpreter.open` throws.
 * @example
 * ```ts
 * const { format, inputs, metadata } = await getModelInfo("model.onnx");
 * ```
 */
export async function getModelInfo(source: ModelSource, options?: OpenOptions): Promise<ModelInfo> {
  return (await import("./model-info.ts")).readModelInfo(source, options);
}

const outsideBackends = onDemand<typeof import("./outside-backend.ts")>(import.meta.url, () =>
  require("./outside-backend.ts"),
);

/**
 * Adds a backend, for this thread. `Interpreter.open` then opens its files as it does any others. See
 * docs/writing-a-backend.md.
 *
 * @throws `INVALID_ARGUMENT` if the definition is wrong, or its name is taken.
 * @example
 * ```ts
 * registerBackend({ name: "acme", module: "./acme.so", libraries: ["libacme.so"], extensions: [".acme"] });
 * ```
 */
export function registerBackend<Options>(backend: BackendDefinition<Options> & { readonly module: string }): void {
  addBackend(outsideBackends().checkDefinition(backend));
}
