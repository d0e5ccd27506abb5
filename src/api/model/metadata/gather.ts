// Finds what a model says of itself. The code that interprets it is loaded only if there is something.
import { fs, path } from "../../../base/builtins.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isPermitted } from "../../../base/places.ts";
import type { Task } from "../../../base/task.ts";
import type { Format } from "../format.ts";
import type { GraphInfo, ModelMetadata } from "../info.ts";
import { type Source, withRandomAccess } from "../source.ts";
import { attemptTask, failure, type MetadataReader, type Statement } from "./statement.ts";

/** The paths of the configs that are beside a model. */
export type Configs = Readonly<Record<"ultralytics" | "config" | "preprocessor", string | undefined>>;

/** A model that has loaded. */
export interface Subject {
  readonly source: Source;
  /** The file that was opened, which for an encrypted model is its container. */
  readonly file: string | undefined;
  readonly format: Format;
  readonly graph: GraphInfo;
}

const combining: () => typeof import("./combine.ts") = onDemand(import.meta.url, () => require("./combine.ts"));

/** Exporters put a model in a folder of this name, and its configs above that. */
const INNER_FOLDER = /^(onnx|openvino|inference_model)$/;

function findConfigs(model: string): Configs {
  const { dir, name } = path().parse(model.replace(/\.enc$/, ""));
  const folders = INNER_FOLDER.test(path().basename(dir)) ? [dir, path().dirname(dir)] : [dir];
  const find = (...names: string[]) =>
    folders
      .flatMap((folder) => names.map((each) => path().join(folder, each)))
      .find((file) => isPermitted(file) && fs().existsSync(file));
  return {
    ultralytics: find(`${name}.yaml`, "metadata.yaml"),
    config: find("config.json"),
    preprocessor: find("preprocessor_config.json"),
  };
}

function* readFile({ source, graph }: Subject, reader: MetadataReader): Task<Statement[]> {
  const what = "the file's metadata";
  try {
    return yield* withRandomAccess(source, (read) => attemptTask(what, reader({ read, size: source.size, graph })));
  } catch {
    // The error has the file's path, which a server's clients must not see.
    return [failure(what, "the file could not be opened again")];
  }
}

/** Adds to what the backend reported. Nothing that is wrong with metadata makes this throw. */
export function* gatherMetadata(
  reported: ModelMetadata,
  subject: Subject,
  reader: MetadataReader | undefined,
): Task<ModelMetadata> {
  const inFile = reader ? yield* readFile(subject, reader) : [];
  const configs = subject.file ? findConfigs(subject.file) : undefined;
  const isSilent = inFile.length === 0 && !reported.custom.names && !Object.values(configs ?? {}).some(Boolean);
  return isSilent ? reported : yield* combining().combine(reported, inFile, configs, subject);
}
