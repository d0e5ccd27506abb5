// Importing this lets an Interpreter load models here. What only some programs need is loaded on first use.
import "../tensor/with-shim.ts";
import { onDemand } from "../../base/on-demand.ts";
import type { BackendDefinition } from "../backends/definition.ts";
import { addBackend } from "../backends/registry.ts";
import { type ModelSource, partsOf, toModel } from "../model/model.ts";
import { type Config, checkConfig } from "./config.ts";
import { provideRunners } from "./interpreter.ts";
import type { ModelInfo } from "./model-info.ts";
import { NativeRunner } from "./native/runner.ts";

export { Interpreter } from "./interpreter.ts";

provideRunners({
  build(source, config) {
    const [checked, model] = [checkConfig(config), toModel(source)];
    return {
      runner: new NativeRunner(partsOf(model), checked),
      context: Object.freeze({ model, config: checked.config }),
    };
  },
  connect: async (serverUrl, options) => (await import("./http/on-demand.ts")).HttpRunner.connect(serverUrl, options),
  tune: async (source, feeds, options) => (await import("./tuning/tune.ts")).tune(source, feeds, options),
});

/** Loads a model for long enough to describe it. Of some formats it reads only the header, which needs no device. */
export async function getModelInfo(source: ModelSource, config?: Config): Promise<ModelInfo> {
  return (await import("./model-info.ts")).readModelInfo(source, config);
}

const outsideBackends = onDemand<typeof import("./outside-backend.ts")>(import.meta.url, () =>
  require("./outside-backend.ts"),
);

/** Adds a backend, for this thread. Its files are then opened as any others are. */
export function registerBackend<Options>(backend: BackendDefinition<Options> & { readonly module: string }): void {
  addBackend(outsideBackends().checkDefinition(backend));
}
