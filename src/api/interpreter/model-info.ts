import { path } from "../../base/builtins.ts";
import { runTask } from "../../base/task.ts";
import { type OmHeader, readOmHeader } from "../backends/ascend/header.ts";
import { chooseBackend } from "../backends/choice.ts";
import { detectFormat } from "../model/format.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "../model/info.ts";
import { fileNameOf, keptParts, sourcesOf, takeInventory } from "../model/inventory.ts";
import { type ModelSource, partsOf, toModel } from "../model/model.ts";
import { type Config, checkConfig } from "./config.ts";
import { openFirst } from "./native/loader.ts";
import { type NativePlacement, NativeRunner } from "./native/runner.ts";

/** What `getModelInfo` finds. */
export interface ModelInfo {
  /** It comes from an .om file's header, or else is the file's name. */
  readonly name: string;
  /** Such as "onnx", "tflite" or "om". */
  readonly format: string;
  readonly backend: NativePlacement["backend"];
  /** All of its files have this many bytes. */
  readonly size: number;
  /** Whether `tenon encrypt` wrote it. */
  readonly encrypted: boolean;
  /** These three are empty for an .om file, of which only the header is read. */
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  readonly graphs: readonly GraphInfo[];
  readonly metadata: ModelMetadata;
  readonly om?: OmHeader;
}

export async function readModelInfo(source: ModelSource, config: Config | undefined): Promise<ModelInfo> {
  const checked = checkConfig(config);
  const { backend } = checked.config;
  const { signal } = new AbortController();
  const given = partsOf(toModel(source));
  const inventory = await runTask(takeInventory(given, backend, signal));
  const kept = keptParts(given, inventory);
  const { source: first } = await runTask(openFirst(kept, checked, signal));
  const common = {
    name: path().parse(fileNameOf(inventory.files[0])?.replace(/\.enc$/, "") ?? "model").name,
    size: sourcesOf(inventory).reduce((total, { size }) => total + size, 0),
    encrypted: checked.key !== undefined,
  };
  if (detectFormat(first.head, first.label, backend)?.id === "om") {
    const om = readOmHeader(first);
    const nothing = { inputs: [], outputs: [], graphs: [], metadata: { custom: {} } };
    return { ...common, name: om.name || common.name, format: "om", backend: "ascend", ...nothing, om };
  }
  const runner = await runTask(new NativeRunner(kept, checked).open());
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
