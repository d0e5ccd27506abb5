import { path } from "../../base/builtins.ts";
import { runTask } from "../../base/task.ts";
import { chooseBackend, headerOf } from "../backends/choice.ts";
import type { ModelHeaders } from "../backends/list.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "../model/info.ts";
import { fileNameOf, keptParts, sourcesOf, takeInventory } from "../model/inventory.ts";
import { type ModelSource, partsOf, toModel, withProgress } from "../model/model.ts";
import { checkConfig } from "./config.ts";
import { openFirst } from "./native/loader.ts";
import { type NativePlacement, NativeRunner } from "./native/runner.ts";
import { openRunner, readOpenOptions } from "./opening.ts";

/** What `getModelInfo` finds. */
export interface ModelInfo extends ModelHeaders {
  /** The file's name without its extension, unless a header gives a name. */
  readonly name: string;
  /** The format's id, such as "onnx" or "tflite". */
  readonly format: string;
  readonly backend: NativePlacement["backend"];
  /** The number of bytes in all of its files. */
  readonly size: number;
  /** Whether `tenon encrypt` wrote it. */
  readonly encrypted: boolean;
  /** This, `outputs` and `graphs` are empty for a file of which only the header is read. */
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  readonly graphs: readonly GraphInfo[];
  readonly metadata: ModelMetadata;
}

export async function readModelInfo(source: ModelSource, options: unknown): Promise<ModelInfo> {
  const { config, onProgress, cancellation } = readOpenOptions(options);
  const checked = checkConfig(config);
  const { backend } = checked.config;
  const { signal = new AbortController().signal } = cancellation;
  const given = withProgress(partsOf(toModel(source)), onProgress);
  const inventory = await runTask(takeInventory(given, backend, signal));
  const kept = keptParts(given, inventory);
  const { source: first } = await runTask(openFirst(kept, checked, signal));
  const common = {
    name: path().parse(fileNameOf(inventory.files[0])?.replace(/\.enc$/, "") ?? "model").name,
    size: sourcesOf(inventory).reduce((total, { size }) => total + size, 0),
    encrypted: checked.key !== undefined,
  };
  const header = headerOf(first, backend);
  if (header) {
    const { id } = header.format;
    return {
      ...common,
      name: header.name || common.name,
      format: id,
      backend: header.backend.name as ModelInfo["backend"],
      ...{ inputs: [], outputs: [], graphs: [], metadata: { custom: {} } },
      [id]: header.fields,
    };
  }
  const runner = await runTask(openRunner(new NativeRunner(kept, checked), cancellation));
  try {
    const { graph, graphs, metadata, placement } = runner.facts;
    const { id } = chooseBackend(first.head, first.label, backend).format;
    return {
      ...common,
      format: id,
      backend: placement.backend,
      inputs: graph.inputs,
      outputs: graph.outputs,
      graphs,
      metadata,
    };
  } finally {
    await runner.close();
  }
}
