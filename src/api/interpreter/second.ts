// Finds the weights of a format that keeps them in a second file.
import { fs } from "../../base/builtins.ts";
import { invalid, TenonError } from "../../base/error.ts";
import type { Task } from "../../base/task.ts";
import { detectFailedDownload, type Format, type SecondFile } from "../backends/format.ts";
import type { Location, ModelParts } from "./model.ts";
import { examineSource, openSource, type Source } from "./source.ts";

function namesBeside(file: string, { extension, renamed = {}, isAppended }: SecondFile): string[] {
  const [, folder, name] = /^(.*\/)?(.*)$/s.exec(file) as string[];
  // The weights of ncnn's binary net.param.bin are net.bin.
  const stem = isAppended ? name : name.replace(/\.param\.bin$|\.[^.]*$/i, "");
  const names = [
    stem + extension,
    stem + extension.toUpperCase(),
    ...(Object.hasOwn(renamed, name) ? [renamed[name]] : []),
  ];
  return names.map((other) => (folder ?? "") + other).filter((other) => other !== file);
}

function locateBeside(first: Location, second: SecondFile): Location | undefined {
  if ("path" in first) {
    const path = namesBeside(first.path, second).find((file) => fs().existsSync(file));
    return path ? { path } : undefined;
  }
  if (!("url" in first) || second.need === "rarely") return undefined;
  const url = new URL(first.url);
  url.pathname = namesBeside(url.pathname, second)[0];
  return { url };
}

export function* openWeightsFile(location: Location, signal: AbortSignal, mayBeEmpty = false): Task<Source> {
  const source = yield* (mayBeEmpty ? examineSource : openSource)(location, signal);
  const wrong = detectFailedDownload(source.head);
  if (!wrong) return source;
  throw new TenonError(
    "INVALID_MODEL",
    `Cannot load ${source.label}: it is ${wrong.title}, not weights. ${wrong.advice}`,
  );
}

export function* openSecond(
  { files }: ModelParts,
  { label }: Source,
  format: Format,
  signal: AbortSignal,
): Task<Source | undefined> {
  const { second, title } = format;
  if (files[1] && !second && !format.namesItsFiles) throw invalid(`${label} is ${title}, which has no second file`);
  const location = files[1] ?? (second && locateBeside(files[0], second));
  // A model with no weights has an empty file of them.
  if (location) return yield* openWeightsFile(location, signal, second?.need === "usually");
  if (second?.need !== "always") return undefined;
  const where = "path" in files[0] ? `there is no ${namesBeside(label, second)[0]}` : "none was given";
  throw new TenonError(
    "INVALID_MODEL",
    `Cannot load ${label}: it is ${title}, whose weights are in a ${second.extension} file, and ${where}. Give both files as a pair`,
  );
}
