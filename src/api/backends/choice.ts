import { TenonError } from "../../base/error.ts";
import type { BackendDescriptor } from "./descriptor.ts";
import { detectFormat, type Format } from "./format.ts";
import { backendNamed } from "./registry.ts";

export interface Choice {
  readonly backend: BackendDescriptor;
  readonly format: Format;
}

/** The backend for a file with these first bytes and this name: the one that is wanted, or its format's usual. */
export function chooseBackend(head: Uint8Array, label: string, wanted: string | undefined): Choice {
  const named = wanted === undefined ? undefined : backendNamed(wanted);
  const format = detectFormat(head, label, wanted);
  const refuse = (reason: string) => new TenonError("INVALID_MODEL", `Cannot load ${label}: ${reason}`);
  if (!format) {
    const weights = /\.bin$/i.test(label) ? ". If it holds weights, open the .param or .xml file beside it" : "";
    throw refuse(`its content and its name match no model format. If it is a model, name its backend${weights}`);
  }
  const { title, backends, advice } = format;
  if (backends.length === 0) throw refuse(`it is ${title}, not a model that can be run${advice ? `. ${advice}` : ""}`);
  if (named && !backends.includes(named.name)) throw refuse(`it is ${title}, which ${named.title} does not read`);
  return { backend: named ?? backendNamed(backends[0], `Cannot load ${label}: it is ${title}. `), format };
}
