// Backends from outside the project. docs/writing-a-backend.md is their manual.
import { checkBoolean, checkFields, checkOptions, checkPath, checkText, listOf } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { BACKEND_NAMES, type LoadPlan, type LoadSettings, type Pairs } from "../backends/descriptor.ts";
import { attemptsOn, checkPrecision, checkSettings, pairsOf, unsupported } from "../backends/planning.ts";
import { addBackend, allBackends } from "../backends/registry.ts";
import { addFormat } from "../model/format.ts";
import { COMMON_OPTIONS } from "./config.ts";

/** The TypeScript half of a backend whose C half is a library of your own. */
export interface BackendDefinition {
  /** Lower-case letters, digits and hyphens. It is the value of `backend`, and the key of its options. */
  name: string;
  /** For messages; the name by default. */
  title?: string;
  /** The path of the library that exports `tenon_backend_entry`. */
  module: string;
  /** File names of the vendor's library, which is searched for as any other is. */
  libraries: readonly string[];
  /** Of its models, such as ".engine". */
  extensions?: readonly string[];
  /** Says whether a file is one of its models, from up to 256 of its first bytes. */
  recognizes?: (head: Uint8Array) => boolean;
  /** The extension of a second file that every model has. */
  weightsExtension?: string;
  /** Gives the C half the files' bytes, even when they are on disk. */
  inMemory?: boolean;
  /** The options that the C half reads: keys of its own, "threads" and "precision". Any other is refused. */
  options?: readonly string[];
}

function checkFunction(value: unknown, what: string): (head: Uint8Array) => boolean {
  if (typeof value !== "function") throw invalid(`${what} must be a function, got ${show(value)}`);
  return value as never;
}

function checkDefinition(value: unknown): BackendDefinition {
  const texts = listOf(checkText);
  const definition = checkFields<BackendDefinition>(value, "backend", {
    name: checkText,
    title: checkText,
    module: checkPath,
    libraries: texts,
    extensions: texts,
    recognizes: checkFunction,
    weightsExtension: checkText,
    inMemory: checkBoolean,
    options: texts,
  });
  const { name, module, libraries } = definition;
  if (!name || !module || !libraries) throw invalid("A backend needs a name, a module and libraries");
  if (!/^[a-z][a-z\d-]*$/.test(name))
    throw invalid(`A backend's name has lower-case letters, digits and hyphens, got ${show(name)}`);
  const taken = [...BACKEND_NAMES, ...COMMON_OPTIONS, ...allBackends().map((backend) => backend.name)];
  if (taken.includes(name) || name in {}) throw invalid(`The name ${show(name)} is taken`);
  return definition;
}

function plan(
  { options: known = [], inMemory = false }: BackendDefinition,
  settings: LoadSettings<{ pairs: Pairs }>,
): LoadPlan {
  const { threads, precision, options } = settings;
  if (threads && !known.includes("threads")) throw unsupported(settings, "take a number of threads");
  if (!known.includes("precision")) checkPrecision(settings, []);
  return {
    attempts: attemptsOn(settings, (device) => [
      ...pairsOf({ device: device.name, threads, precision }),
      ...(options.pairs ?? []),
    ]),
    inMemory: [inMemory, inMemory],
  };
}

/** Adds a backend, for this thread. Its files are then opened as any others are. */
export function registerBackend(backend: BackendDefinition): void {
  const definition = checkDefinition(backend);
  const { name, title = name, module, libraries, extensions, recognizes, weightsExtension, options = [] } = definition;
  const escaped = libraries.map((library) => library.replace(/[^\w]/g, "\\$&"));
  addBackend({
    name,
    title,
    module,
    libraryPattern: new RegExp(`^(${escaped.join("|")})$`),
    systemNames: libraries,
    checkOptions(value) {
      const own = options.filter((key) => !COMMON_OPTIONS.includes(key));
      return { pairs: checkSettings(checkOptions(value, own, name), "", name) };
    },
    plan: (settings) => plan(definition, settings),
  });
  addFormat({
    id: name,
    title: `a model for ${title}`,
    backends: [name],
    extensions: extensions?.map((extension) => extension.toLowerCase()),
    signature: recognizes && ((head) => recognizes(head.slice())),
    second: weightsExtension ? { extension: weightsExtension, need: "always" } : undefined,
  });
}
