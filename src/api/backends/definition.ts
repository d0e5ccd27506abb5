// What is registered for a backend, built in or not, and the defaults that complete it.
import { checkOptions } from "../../base/check.ts";
import type { FormatDefinition } from "../model/format.ts";
import type { Backend, BackendDescriptor, KnownDelegate, LoadPlan, LoadSettings, Pairs } from "./descriptor.ts";
import { attemptsOn, checkPrecision, checkSettings, pairsOf, unsupported } from "./planning.ts";

/** The TypeScript half of a backend. A descriptor's fields can be given here, or by `descriptor`. */
export interface BackendDefinition<Options = unknown> extends Partial<BackendDescriptor<Options>> {
  /** It has lower-case letters, digits and hyphens. It is the value of `backend`, and the key of its options. */
  readonly name: string;
  /** The backend is the usual one for these formats. */
  readonly formats?: readonly FormatDefinition[];
  /** The backend reads the formats that have these ids too, when it is named. */
  readonly alsoReads?: readonly string[];
  /** A config's `delegates` can name this TFLite delegate. */
  readonly delegate?: KnownDelegate;
  /** It is called once, when a model or a config first needs the backend. */
  descriptor?(): Partial<BackendDescriptor<Options>>;

  /** With the next two, this describes a single format, in place of `formats`. An example is [".engine"]. */
  readonly extensions?: readonly string[];
  /** Says whether a file is one of its models, from up to 256 of its first bytes. */
  readonly recognizes?: (head: Uint8Array) => boolean;
  /** Every model has a second file with this extension. */
  readonly weightsExtension?: string;

  /** The default `plan` passes these on: keys of the backend's own, "threads" and "precision". Any other is refused. */
  readonly options?: readonly string[];
  /** The default `plan` gives the C half the files' bytes, even when they are on disk. */
  readonly inMemory?: boolean;
}

export function formatsOf(definition: BackendDefinition): readonly FormatDefinition[] {
  const { name, title = name, formats, extensions, recognizes, weightsExtension } = definition;
  return (
    formats ?? [
      {
        id: name,
        title: `a model for ${title}`,
        extensions: extensions?.map((extension) => extension.toLowerCase()),
        signature: recognizes,
        second: weightsExtension ? { extension: weightsExtension, need: "always" } : undefined,
      },
    ]
  );
}

function defaultPlan(
  { options: known = [], inMemory = false }: BackendDefinition,
  settings: LoadSettings<Record<string, unknown>>,
): LoadPlan {
  const { threads, precision, options } = settings;
  if (threads && !known.includes("threads")) throw unsupported(settings, "take a number of threads");
  if (!known.includes("precision")) checkPrecision(settings, []);
  const own: Pairs = Object.entries(options).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, `${value}`]],
  );
  return {
    attempts: attemptsOn(settings, (device) => [...pairsOf({ device: device.name, threads, precision }), ...own]),
    inMemory: [inMemory, inMemory],
  };
}

/** This loads the backend's code. */
export function complete(definition: BackendDefinition): Backend {
  const given = { ...definition, ...definition.descriptor?.() };
  const { name, options = [] } = definition;
  const { title = name, libraries = [] } = given;
  const own = options.filter((key) => key !== "threads" && key !== "precision");
  return {
    ...given,
    name,
    title,
    libraries,
    libraryPattern:
      given.libraryPattern ?? new RegExp(`^(${libraries.map((file) => file.replace(/\W/g, "\\$&")).join("|")})$`),
    checkOptions:
      given.checkOptions ?? ((value) => Object.fromEntries(checkSettings(checkOptions(value, own, name), "", name))),
    plan: given.plan ?? ((settings) => defaultPlan(definition, settings)),
  };
}
