// The backends of this thread, by name.
import { showAll, TenonError } from "../../base/error.ts";
import { addFormats } from "../model/format.ts";
import { type BackendDefinition, complete, formatsOf } from "./definition.ts";
import type { Backend } from "./descriptor.ts";
import BUILT_IN from "./list.ts";

const definitions = new Map<string, BackendDefinition>();
const completed = new Map<string, Backend>();

/** `registerBackend` calls this too, once it has checked its argument. */
export function addBackend(definition: BackendDefinition): void {
  definitions.set(definition.name, definition);
  addFormats(definition.name, formatsOf(definition), definition.alsoReads ?? []);
}

for (const definition of BUILT_IN) addBackend(definition);

export function allDefinitions(): BackendDefinition[] {
  return [...definitions.values()];
}

export function backendNames(): string[] {
  return [...definitions.keys()];
}

/** The first call for a name loads that backend's code. */
export function backendNamed(name: string): Backend {
  const definition = definitions.get(name);
  if (!definition)
    throw new TenonError(
      "UNSUPPORTED",
      `This version of Tenon has no "${name}" backend; it has ${showAll(backendNames())}`,
    );
  if (!completed.has(name)) completed.set(name, complete(definition));
  return completed.get(name) as Backend;
}

export function allBackends(): Backend[] {
  return backendNames().map(backendNamed);
}
