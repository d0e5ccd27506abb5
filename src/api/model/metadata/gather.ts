// Finds what a model says of itself. The code that interprets it is loaded only if there is something.
import { fs, path } from "../../../base/builtins.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isPermitted } from "../../../base/places.ts";
import type { Task } from "../../../base/task.ts";
import type { Format } from "../format.ts";
import type { GraphInfo, ModelMetadata } from "../info.ts";
import { type Source, withRandomAccess } from "../source.ts";
import { attemptTask, failure, SETTING, type Statement } from "./statement.ts";

/** The paths of the configs that are beside a model. */
export interface Configs {
  /** Ultralytics' keys may be in any of these. */
  readonly yaml: readonly string[];
  readonly config: string | undefined;
  readonly preprocessor: string | undefined;
}

/** A model that has loaded. */
export interface Subject {
  readonly source: Source;
  /** The file that was opened, which for an encrypted model is its container. */
  readonly file: string | undefined;
  readonly format: Format;
  readonly backend: string;
  readonly graph: GraphInfo;
}

const combining: () => typeof import("./combine.ts") = onDemand(import.meta.url, () => require("./combine.ts"));

/** Exporters put a model in a folder of this name, and its configs above that. */
const INNER_FOLDER = /^(onnx|openvino|inference_model)$/;

const DESCRIPTIONS = ["config.json", "preprocessor_config.json"];
/** `generate` reads these. The first that has a field decides it. */
export const GENERATION_CONFIGS: readonly string[] = ["generation_config.json", "genai_config.json", "config.json"];

function placesBeside(model: string): { folders: string[]; yamlNames: string[] } {
  const { dir, name } = path().parse(model.replace(/\.enc$/, ""));
  const folders = INNER_FOLDER.test(path().basename(dir)) ? [dir, path().dirname(dir)] : [dir];
  return { folders, yamlNames: [`${name}.yaml`, "metadata.yaml"] };
}

/** For a model's path in a repository, gives the path there of each config that Tenon would read. */
export function configsThatMayDescribe(model: string): string[] {
  const { folders, yamlNames } = placesBeside(model);
  const names = [...new Set([...yamlNames, ...DESCRIPTIONS, ...GENERATION_CONFIGS])];
  return folders.flatMap((folder) => names.map((name) => path().posix.join(folder, name)));
}

/** It gives undefined where there is none. */
function findConfigs(model: string): Configs | undefined {
  const { folders, yamlNames } = placesBeside(model);
  const find = (config: string) =>
    folders.map((folder) => path().join(folder, config)).find((file) => isPermitted(file) && fs().existsSync(file));
  const yaml = yamlNames.flatMap((config) => find(config) ?? []);
  const [config, preprocessor] = DESCRIPTIONS.map(find);
  return yaml.length > 0 || config || preprocessor ? { yaml, config, preprocessor } : undefined;
}

function* readFile({ source, format: { readMetadata }, backend, graph }: Subject): Task<Statement[]> {
  if (!readMetadata) return [];
  const what = "the file's metadata";
  try {
    return yield* withRandomAccess(source, (read) =>
      attemptTask(what, () => readMetadata({ read, size: source.size, graph, backend })),
    );
  } catch {
    // The error has the file's path, which a server's clients must not see.
    return [failure(what, "the file could not be opened again")];
  }
}

/** Adds to what the backend reported. Nothing that is wrong with metadata makes this throw. */
export function* gatherMetadata(reported: ModelMetadata, subject: Subject): Task<ModelMetadata> {
  const inFile = yield* readFile(subject);
  const configs = subject.file ? findConfigs(subject.file) : undefined;
  const hasKeys = Object.keys(reported.custom).some((key) => key === "names" || key.startsWith(SETTING));
  return inFile.length > 0 || hasKeys || configs
    ? yield* combining().combine(reported, inFile, configs, subject)
    : reported;
}
