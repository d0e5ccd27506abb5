// Reads the configs that are beside a model, and passes over those that describe another.
import { fs, path } from "../../../base/builtins.ts";
import { codeOf } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isPermitted } from "../../../base/places.ts";
import { step, type Task } from "../../../base/task.ts";
import { decodeText } from "../../../base/text.ts";
import { namesListedIn } from "../hub/cache.ts";
import type { GraphInfo } from "../info.ts";
import type { Configs, Subject } from "./gather.ts";
import { hasAxis, takesSize } from "./shapes.ts";
import { attemptTask, checkPartSize, failure, type Statement } from "./statement.ts";
import { readUltralytics } from "./ultralytics.ts";

const yaml: () => typeof import("./yaml.ts") = onDemand(import.meta.url, () => require("./yaml.ts"));

const huggingFace: () => typeof import("./hugging-face.ts") = onDemand(import.meta.url, () =>
  require("./hugging-face.ts"),
);

/** An exporter gives such a name to the one model of its folder, and to each variant of that. */
const EXPORTED = /^(openvino_|vision_)?model([._-]|$)/;
const VARIANT = /[._-](u?int\d|b?f(p|loat)\d\d|q\d|quant|opt|sim).*|\.[^.]*$/;

/** It gives "" for what is no file, since reading a pipe would never end. */
function* readConfig(file: string): Task<string> {
  try {
    const status = fs().statSync(file);
    if (!status.isFile()) return "";
    checkPartSize(status.size);
    return decodeText(
      yield* step(
        () => fs().readFileSync(file),
        () => fs().promises.readFile(file),
      ),
    );
  } catch (error) {
    // The system's message has the path, which a server's clients must not see.
    throw codeOf(error) ? new Error(`the system refused it with ${codeOf(error)}`) : error;
  }
}

/** In a folder of several models, nothing tells which of them a config with a general name is about. */
function hasFolderToItself(file: string): boolean {
  const { dir, base, ext } = path().parse(file);
  if (EXPORTED.test(base)) return true;
  const isAnother = (name: string) =>
    path().extname(name) === ext && !name.startsWith(".") && name.replace(VARIANT, "") !== base.replace(VARIANT, "");
  try {
    // Hugging Face's cache has only those of a folder's files that were asked for.
    return isPermitted(dir) && ![...fs().readdirSync(dir), ...namesListedIn(dir)].some(isAnother);
  } catch {
    return false;
  }
}

/** `name` is the file's. It says nothing if it is not Ultralytics', or does not fit the graph. */
export function readExportKeys(text: string, name: string, graph: GraphInfo, format: string): Statement[] {
  // A data set's file has names too, but no stride.
  if (!/^names:/m.test(text) || !/^stride:/m.test(text)) return [];
  const custom = yaml().readKeys(text);
  const said = readUltralytics(custom, graph, format, `${name} beside the model`);
  const { labels } = said.find((statement) => statement.labels) ?? {};
  const { count = 0, values = 0 } = said.find(({ boxes }) => boxes?.keypoints)?.boxes?.keypoints ?? {};
  // A table has a box, and perhaps an objectness or an angle, before its masks' weights or its points.
  const extras = said[0]?.task === "classify" ? [0] : [0, 4, 5, 36, 37, 4 + count * values];
  const hasClassAxis = !said.some(({ boxes }) => boxes?.layout === "end-to-end" || boxes?.layout === "rt-detr");
  const fitsOutputs = !labels || !hasClassAxis || extras.some((extra) => hasAxis(graph, labels.length + extra));
  return fitsOutputs && said.every(({ image }) => takesSize(graph, image)) ? [{ custom }, ...said] : [];
}

const describe = (config: string) => `${path().basename(config)} beside the model`;

function* readPair({ config, preprocessor }: Configs, graph: GraphInfo): Task<Statement[]> {
  const [texts, failures]: [string[], Statement[]] = [["", ""], []];
  for (const [at, file] of [config, preprocessor].entries()) {
    try {
      if (file) texts[at] = yield* readConfig(file);
    } catch (error) {
      failures.push(failure(describe(file as string), error));
    }
  }
  return [...failures, ...(texts.some(Boolean) ? huggingFace().readHuggingFace(texts[0], texts[1], graph) : [])];
}

/** Gives what each exporter's configs say. */
export function* readBeside(configs: Configs, { file, graph, format }: Subject): Task<Statement[][]> {
  const isAlone = hasFolderToItself(file as string);
  const groups: Statement[][] = [];
  for (const config of configs.yaml) {
    const name = path().basename(config);
    if (name === "metadata.yaml" && !isAlone) continue;
    const read = function* (): Task<Statement[]> {
      return readExportKeys(yield* readConfig(config), name, graph, format.id);
    };
    groups.push(yield* attemptTask(describe(config), read));
  }
  return isAlone ? [...groups, yield* readPair(configs, graph)] : groups;
}
