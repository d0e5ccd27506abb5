// TFLite delegates by name.
import { path } from "../../base/builtins.ts";
import { between, checkFields, checkText, oneOf } from "../../base/check.ts";
import { invalid, show, showAll } from "../../base/error.ts";
import { withSlashes } from "../../base/system.ts";
import { ACCELERATORS, type Accelerator, type KnownDelegate } from "../backends/descriptor.ts";
import { checkSettings, type Settings } from "../backends/planning.ts";
import { allDefinitions } from "../backends/registry.ts";

/** Describes a vendor's external TFLite delegate to {@link registerDelegate}. */
export interface DelegateProvider {
  /** A config's `delegates` gives this name to use the delegate. */
  name: string;
  /** This is the library's path, or a bare name for the system's loader. */
  library: string;
  /** With `delegates: "auto"`, a higher rank chooses its nodes first. The default is 0, which is also NNRt's. */
  rank?: number;
  /** The kind of processor that the delegate drives, for `placement`. Tenon cannot find that out by itself. */
  accelerator?: Accelerator;
  /** The default options. A config's own replace those of the same names. */
  options?: Settings;
}

const registered: KnownDelegate[] = [];

function knownDelegates(): KnownDelegate[] {
  return [...allDefinitions().flatMap(({ delegate }) => delegate ?? []), ...registered];
}

export function libraryProvider({
  name,
  library,
  rank = 0,
  accelerator,
  options: defaults,
}: DelegateProvider): KnownDelegate {
  const usual = checkSettings(defaults, "", "A delegate's options");
  const file = withSlashes(library).includes("/") ? path().resolve(library) : library;
  return {
    name,
    rank,
    accelerator,
    configure(given) {
      const options = [...new Map([...usual, ...checkSettings(given, "", "A delegate's options")])];
      // biome-ignore lint/correctness/useYield: there is nothing to wait for
      return function* () {
        return { library: file, options };
      };
    },
  };
}

/**
 * Gives an external TFLite delegate a name, so that a config's `delegates` can use it and `"auto"` tries it. The
 * library is not opened until a model needs it. Disposing of the result unregisters the delegate.
 *
 * @throws `INVALID_ARGUMENT` if the name or the library is missing, the name is taken, or a field is unknown or wrong.
 * @example
 * ```ts
 * registerDelegate({ name: "vx", library: "libvx_delegate.so", accelerator: "npu" });
 * await using model = await Interpreter.open("model.tflite", { delegates: ["vx"] });
 * ```
 */
export function registerDelegate(provider: DelegateProvider): Disposable {
  const given = checkFields<DelegateProvider>(provider, "A delegate provider", {
    name: checkText,
    library: checkText,
    rank: between(-(2 ** 31), 2 ** 31 - 1),
    accelerator: oneOf(ACCELERATORS),
    options: (options) => options as Settings,
  });
  if (!given.name || !given.library) throw invalid("A delegate provider needs a name and a library");
  if (knownDelegates().some(({ name }) => name === given.name))
    throw invalid(`There is a delegate ${show(given.name)} already`);
  const added = libraryProvider(given);
  registered.push(added);
  return {
    [Symbol.dispose]: () => void (registered.includes(added) && registered.splice(registered.indexOf(added), 1)),
  };
}

/** The highest rank first, and then the earliest. */
export function rankedProviders(): KnownDelegate[] {
  return knownDelegates().toSorted((a, b) => b.rank - a.rank);
}

export function providerNamed(name: string): KnownDelegate {
  const found = knownDelegates().find((provider) => provider.name === name);
  if (found) return found;
  throw invalid(
    `There is no delegate ${show(name)}; there are ${showAll(knownDelegates().map((each) => each.name))}. Give a file as { library }`,
  );
}
