// Public functions on model files. What they need is loaded on first use, so that `import "tenon"` stays small.

import type { Config } from "./config.ts";
import type { ModelKey } from "./container.ts";
import type { ModelSource } from "./model.ts";
import type { ModelInfo } from "./model-info.ts";

/** Loads a model for long enough to describe it. Of an .om file it reads the header, which needs no backend. */
export async function getModelInfo(source: ModelSource, config?: Config): Promise<ModelInfo> {
  return (await import("./model-info.ts")).readModelInfo(source, config);
}

/** One encrypted file that holds all of a model's. A config's `key` opens it. */
export async function encryptModel(source: ModelSource, options: { key: ModelKey }): Promise<Uint8Array> {
  return (await import("./encrypt.ts")).encryptToBytes(source, options);
}
