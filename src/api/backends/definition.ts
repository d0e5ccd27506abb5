// What is registered for a backend, built in or not, and the defaults that complete it.
import { checkOptions } from "../../base/check.ts";
import type { FormatDefinition } from "../model/format.ts";
import type { Backend, BackendDescriptor, KnownDelegate, LoadPlan, LoadSettings, Pairs } from "./descriptor.ts";
import { attemptsOn, checkPrecision, checkSettings, pairsOf, unsupported } from "./planning.ts";

/**
 * The TypeScript half of a backend, for {@link registerBackend}. The fields of a {@link BackendDescriptor} can be given
 * here, or by `descriptor`. docs/writing-a-backend.md is the guide.
 */
export interface BackendDefinition<Options = unknown> extends Partial<BackendDescriptor<Options>> {
  /** The value of a config's `backend`, and the key of its options. It has lower-case letters, digits and hyphens. */
  readonly name: string;
  /** The formats for which this is the usual backend, in place of `extensions`, `recognizes` and `weightsExtension`. */
  readonly formats?: readonly FormatDefinition[];
  /** The ids of other backends' formats, such as "onnx". The backend gets such a file only when a config names it. */
  readonly alsoReads?: readonly string[];
  /** A config's `delegates` can name this TFLite delegate. */
  readonly delegate?: KnownDelegate;
  /** Gives the descriptor's fields. Tenon calls it once, when a model or a config first needs the backend. */
  descriptor?(): Partial<BackendDescriptor<Options>>;

  /** The extensions of its models, such as `[".engine"]`. */
  readonly extensions?: readonly string[];
  /** Says whether a file is one of its models, from up to 256 of its first bytes. Built-in formats are tried first. */
  readonly recognizes?: (head: Uint8Array) => boolean;
  /** The extension of a second file that every model has. */
  readonly weightsExtension?: string;

  /**
   * The options that the C half reads: the backend's own keys, and "threads" and "precision" if it takes those. The
   * default `plan` passes them on as text, after "device", and refuses any other.
   */
  readonly options?: readonly string[];
  /**
   * True makes the default `plan` give the C half the files' bytes, even when they are on disk. Otherwise the C half
   * must take either a path or bytes.
   */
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
