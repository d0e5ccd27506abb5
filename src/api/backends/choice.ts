import { path } from "../../base/builtins.ts";
import { TenonError } from "../../base/error.ts";
import { detectFormat, type Format, formatsWithWeightsIn } from "../model/format.ts";
import type { Backend, FileStart, Header } from "./descriptor.ts";
import { backendNamed } from "./registry.ts";

export interface Choice {
  readonly backend: Backend;
  readonly format: Format;
}

/** Chooses the backend for a file with these first bytes and this name: the one that is wanted, or its format's usual. */
export function chooseBackend(head: Uint8Array, label: string, wanted: string | undefined): Choice {
  const named = wanted === undefined ? undefined : backendNamed(wanted);
  const format = detectFormat(head, label, wanted);
  const refuse = (reason: string) => new TenonError("INVALID_MODEL", `Cannot load ${label}: ${reason}`);
  if (!format) {
    const firsts = formatsWithWeightsIn(label).flatMap(({ extensions = [] }) => extensions);
    const weights = firsts.length > 0 ? `. If it holds weights, open the ${firsts.join(" or ")} file beside it` : "";
    throw refuse(`its content and its name match no model format. If it is a model, name its backend${weights}`);
  }
  const { title, backends, advice } = format;
  if (backends.length === 0) throw refuse(`it is ${title}, not a model that can be run${advice ? `. ${advice}` : ""}`);
  if (named && !backends.includes(named.name)) throw refuse(`it is ${title}, which ${named.title} does not read`);
  return { backend: named ?? backendNamed(backends[0]), format };
}

/** Reads a file's header, if its backend describes files by that alone. */
export function headerOf(file: FileStart, wanted: string | undefined): (Choice & Header) | undefined {
  const format = detectFormat(file.head, file.label, wanted);
  const backend = format?.backends[0] === undefined ? undefined : backendNamed(format.backends[0]);
  return format && backend?.readHeader && { backend, format, ...backend.readHeader(file) };
}

export interface Shortlist {
  /** Their libraries are looked for in this order. */
  readonly backends: readonly Backend[];
  /** This says what else to do if none is found. */
  readonly advice?: string;
}

/**
 * Where a format takes the first backend that is installed, and none is named, a library's file name picks one. So do
 * options, which another backend would leave without effect.
 */
export function shortlist(
  { backend, format }: Choice,
  { backend: named, libraryPath }: { readonly backend?: string; readonly libraryPath?: string },
  options: ReadonlyMap<string, object | undefined>,
): Shortlist {
  if (named || !format.takesFirstInstalled) return { backends: [backend] };
  const all = format.backends.map((name) => backendNamed(name));
  const byLibrary = all.filter(
    ({ libraryPattern }) => libraryPath && libraryPattern.test(path().basename(libraryPath)),
  );
  if (byLibrary.length > 0) return { backends: byLibrary };
  const backends = all.filter(({ name }) => options.get(name));
  const other = all.find((each) => !backends.includes(each));
  if (backends.length === 0 || !other) return { backends: all };
  const advice = `The config has options only for ${backends[0].name}; with ${other.name}: {} too, ${other.title} may run the model`;
  return { backends, advice };
}

/** Makes one error of those of each backend on the list. */
export function noneOpened(label: string, { backends, advice }: Shortlist, errors: readonly TenonError[]): TenonError {
  if (errors.length === 1 && !advice) return errors[0];
  const heading =
    errors.length > 1 && `Cannot load ${label}: it needs ${backends.map(({ title }) => title).join(" or ")}`;
  return new TenonError(
    errors.some(({ code }) => code === "UNSUPPORTED") ? "UNSUPPORTED" : "BACKEND_NOT_FOUND",
    [heading, ...errors.map(({ message }) => message), advice].filter(Boolean).join("\n"),
  );
}
