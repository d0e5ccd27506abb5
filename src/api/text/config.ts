// What the JSON files of an export say about generating.
import { fs, path } from "../../base/builtins.ts";
import { isRecord } from "../../base/check.ts";
import { messageOf, show, TenonError } from "../../base/error.ts";
import { decodeText } from "../../base/text.ts";
import { GENERATION_CONFIGS } from "../model/metadata/gather.ts";

export interface ExportConfig {
  readonly stop?: readonly number[];
  /** The most tokens that the model can hold. */
  readonly contextLength?: number;
  /** The length of the cache's last axis. */
  readonly headSize?: number;
}

const LARGEST_FILE = 2 ** 24;

const isSize = (value: number) => Number.isInteger(value) && value > 0;

async function readFile(file: string): Promise<ExportConfig> {
  try {
    const stats = fs().statSync(file, { throwIfNoEntry: false });
    if (!stats) return {};
    if (!stats.isFile() || stats.size > LARGEST_FILE) throw new Error("it must be a file of at most 16 MiB");
    const json = JSON.parse(decodeText(await fs().promises.readFile(file)));
    if (!isRecord(json as unknown)) throw new Error(`it must be an object, and is ${show(json)}`);
    // onnxruntime-genai has its fields under "model".
    const fields = { ...(isRecord(json.model) && json.model), ...json };
    const stop = [fields.eos_token_id ?? []].flat();
    if (!stop.every(Number.isInteger)) throw new Error(`its eos_token_id is ${show(fields.eos_token_id)}`);
    const length = fields.context_length ?? fields.max_position_embeddings ?? fields.n_positions;
    return {
      ...(stop.length > 0 && { stop }),
      ...(isSize(length) && { contextLength: length }),
      ...(isSize(fields.decoder?.head_size) && { headSize: fields.decoder.head_size }),
    };
  } catch (cause) {
    const message = `Cannot read the stop tokens from ${file}: ${messageOf(cause)}. Pass \`stop\` instead`;
    throw new TenonError("INVALID_MODEL", message, { cause });
  }
}

/** A Hugging Face repository has its models in the folder "onnx", and their configs above that. */
export async function configBeside(modelPath: string): Promise<ExportConfig> {
  const { basename, dirname, join } = path();
  const folder = dirname(modelPath);
  const folders = basename(folder) === "onnx" ? [folder, dirname(folder)] : [folder];
  const configs = await Promise.all(
    folders.flatMap((each) => GENERATION_CONFIGS.map((name) => readFile(join(each, name)))),
  );
  return Object.assign({}, ...configs.reverse());
}
