// Reads the configs that are beside a model, and passes over those that describe another.
import { fs, path } from "../../../base/builtins.ts";
import { codeOf } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isPermitted } from "../../../base/places.ts";
import { step, type Task } from "../../../base/task.ts";
import { decodeText } from "../../../base/text.ts";
import type { Configs, Subject } from "./gather.ts";
import { hasAxis, takesSize } from "./shapes.ts";
import { attemptTask, checkPartSize, type Statement } from "./statement.ts";
import { readUltralytics } from "./ultralytics.ts";

const yaml: () => typeof import("./yaml.ts") = onDemand(import.meta.url, () => require("./yaml.ts"));

/** Hugging Face's exporters give these names to a model's files, and Ultralytics' to the folder that has them. */
const [EXPORTED_FILE, EXPORTED_FOLDER] = [/^(openvino_)?model([._-]|$)/, /_model$/];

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
  if (EXPORTED_FILE.test(base) || EXPORTED_FOLDER.test(dir)) return true;
  try {
    const others = isPermitted(dir) ? fs().readdirSync(dir) : [];
    // Variants such as net.onnx and net_int8.onnx are one model.
    const [family] = base.split(/[._-]/, 1);
    return others.every(
      (other) => path().extname(other) !== ext || other.split(/[._-]/, 1)[0] === family || other[0] === ".",
    );
  } catch {
    return false;
  }
}

function* readExportKeys(config: string, { file, graph, format }: Subject): Task<Statement[]> {
  const name = path().basename(config);
  if (name === "metadata.yaml" && !hasFolderToItself(file as string)) return [];
  const text = yield* readConfig(config);
  // A data set's file has names too, but no stride.
  if (!/^names:/m.test(text) || !/^stride:/m.test(text)) return [];
  const custom = yaml().readKeys(text);
  const said = readUltralytics(custom, graph, format.id, `${name} beside the model`);
  const { labels } = said.find((statement) => statement.labels) ?? {};
  const { count = 0, values = 0 } = said.find(({ boxes }) => boxes?.keypoints)?.boxes?.keypoints ?? {};
  // A table has a box, and perhaps an objectness or an angle, before its masks' weights or its points.
  const extras = said[0]?.task === "classify" ? [0] : [0, 4, 5, 36, 37, 4 + count * values];
  const hasClassAxis = !said.some(({ boxes }) => boxes?.layout === "end-to-end" || boxes?.layout === "rt-detr");
  const fitsOutputs = !labels || !hasClassAxis || extras.some((extra) => hasAxis(graph, labels.length + extra));
  return fitsOutputs && said.every(({ image }) => takesSize(graph, image)) ? [{ custom }, ...said] : [];
}

/** Gives what each exporter's configs say. */
export function* readBeside({ ultralytics }: Configs, subject: Subject): Task<Statement[][]> {
  const what = (config: string) => `${path().basename(config)} beside the model`;
  return [ultralytics ? yield* attemptTask(what(ultralytics), readExportKeys(ultralytics, subject)) : []];
}
