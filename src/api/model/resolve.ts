// Turns what names a model into its files. The code for Hugging Face and for digests is loaded only if it is needed.
import { readCancellation } from "../../base/cancellation.ts";
import { checkOptions } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { onDemand } from "../../base/on-demand.ts";
import { runTask, type Task } from "../../base/task.ts";
import { resolveFolder } from "./folder.ts";
import { Model, type ModelParts, partsOf, withProgress } from "./model.ts";
import type { DownloadOptions } from "./progress.ts";

const hub: () => typeof import("./hub/fetch.ts") = onDemand(import.meta.url, () => require("./hub/fetch.ts"));
const inventory: () => typeof import("./inventory.ts") = onDemand(import.meta.url, () => require("./inventory.ts"));

/** Puts paths in the place of names on Hugging Face, and of a folder. */
export function* resolveNames(model: ModelParts, backend: string | undefined, signal: AbortSignal): Task<ModelParts> {
  const isOnHub = [...model.files, ...model.externalData.map(([, file]) => file)].some((file) => "hub" in file);
  return yield* resolveFolder(isOnHub ? yield* hub().fetchFromHub(model, backend, signal) : model, backend, signal);
}

/** The same, and it checks the files against any `sha256`. A URL's bytes are then kept, since those are what passed. */
export function* resolveModel(model: ModelParts, backend: string | undefined, signal: AbortSignal): Task<ModelParts> {
  if (!model.sha256) return yield* resolveNames(model, backend, signal);
  const { keptParts, takeInventory } = inventory();
  return keptParts(model, yield* takeInventory(model, backend, signal));
}

/**
 * Gives the path of a file from Hugging Face, which it downloads unless the cache has it. If the file is a model, its
 * weights and configs come too.
 *
 * These variables apply to every `hf://` name:
 *
 * | Variable | Meaning |
 * | --- | --- |
 * | `HF_TOKEN` | For a private or gated model. The default is the token that `hf auth login` saved |
 * | `HF_ENDPOINT` | A mirror's URL |
 * | `HF_HUB_OFFLINE=1` | Use only the cache |
 * | `HF_HOME`, `HF_HUB_CACHE` | Move the cache from `~/.cache/huggingface/hub` |
 * | `HF_HUB_ETAG_TIMEOUT` | Seconds to wait for an answer: 30, or 3 if the model is cached |
 * | `HF_HUB_DOWNLOAD_TIMEOUT` | Seconds of silence that end a download: 30 |
 * | `HF_HUB_DISABLE_PROGRESS_BARS=1` | Hide the commands' progress bar |
 *
 * A full commit id needs no request once it is cached, and a `Model` keeps to the commit that it first opened. Weights
 * that Paddle or MindSpore keeps in many files are not fetched.
 *
 * @throws `INVALID_ARGUMENT` unless the name has the form `hf://OWNER/NAME/FILE`.
 * @throws `INVALID_MODEL` if the repository has no such file.
 * @throws `UNAUTHORIZED` if Hugging Face refuses access.
 * @throws `UNAVAILABLE` if Hugging Face cannot be reached, and the file is not cached.
 * @example
 * ```ts
 * const path = await downloadFile("hf://Xenova/all-MiniLM-L6-v2/tokenizer.json");
 * ```
 */
export async function downloadFile(name: string | URL, options?: DownloadOptions): Promise<string> {
  const given = checkOptions(options, ["signal", "onProgress"], "downloadFile");
  const { signal = new AbortController().signal } = readCancellation(given.signal, undefined);
  const parts = typeof name === "string" || name instanceof URL ? partsOf(new Model(name)) : undefined;
  if (!parts || !("hub" in parts.files[0])) throw invalid(`downloadFile takes hf://OWNER/NAME/FILE, got ${show(name)}`);
  const { files } = await runTask(hub().fetchFromHub(withProgress(parts, given.onProgress), undefined, signal));
  return (files[0] as { path: string }).path;
}
