// Turns the arguments of `run` into its results.

import { type Cancellation, readCancellation, UNCANCELLABLE } from "../../base/cancellation.ts";
import { TenonError } from "../../base/error.ts";
import type { Pairs } from "../backends/descriptor.ts";
import type { NativeRunner } from "../interpreter/native/runner.ts";
import type { Port, Ports } from "../interpreter/ports.ts";
import type { WantedOutput } from "../interpreter/runner.ts";
import type { Contents } from "../tensor/contents.ts";
import type { Value } from "../tensor/packed.ts";
import {
  expectArray,
  expectList,
  expectObject,
  expectString,
  outOfRange,
  warnUnused,
  wrongType,
} from "./complaints.ts";
import { takeSeverity } from "./env.ts";
import { LazyOutputs } from "./lazy-outputs.ts";
import type { Claim } from "./lazy-value.ts";
import { VERBOSITY_IS_UNUSED } from "./options.ts";
import type { Tensor } from "./tensor.ts";
import { fillTarget, isTensor, readTarget, toFeed, toResult } from "./values.ts";

type Results = Record<string, Tensor>;

/** The outputs that a run wants, in the model's order, and how to make its results of them. */
interface Fetches {
  readonly wanted: readonly WantedOutput[];
  readonly finish: (values: Record<string, Value>) => Results;
}

interface Conditions {
  readonly cancellation: Cancellation;
  readonly settings: Pairs | undefined;
}

const USUAL: Conditions = { cancellation: UNCANCELLABLE, settings: undefined };

/** `targets` has the caller's own tensors, by output. They are filled, and the results are still new ones. */
function fetchesOf(ports: readonly Port[], targets: readonly (Contents | undefined)[] = []): Fetches {
  const wanted = ports.map((port) => ({
    port,
    dequantizes: port.isQuantized,
    into: undefined,
    isBare: true,
  }));
  // A copy of this has each name as a field of its own, even "__proto__".
  const blank = Object.fromEntries(ports.map(({ name }) => [name, null])) as unknown as Results;
  function finish(values: Record<string, Value>): Results {
    const results = { ...blank };
    for (let at = 0; at < ports.length; at++) {
      const port = ports[at];
      const result = (results[port.name] = toResult(values[port.name]));
      const target = targets[port.index];
      if (target) fillTarget(port, target, result);
    }
    return results;
  }
  return { wanted, finish };
}

function fetchesByName(outputs: Ports, given: readonly unknown[]): Fetches {
  const names = expectList(given, "The fetches", (name) => expectString(name, "A name in the fetches"));
  if (names.length === 0) throw wrongType("The fetches", "one name or more", names);
  for (const name of names) {
    if (!outputs.find(name)) throw outOfRange("A name in the fetches", `one of ${outputs.showNames()}`, name);
  }
  const listed = new Set(names);
  return fetchesOf(outputs.list.filter(({ name }) => listed.has(name)));
}

/** Undefined if it gives no output a tensor or null, and so is the run's options. */
function fetchesByObject(outputs: Ports, given: Record<string, unknown>): Fetches | undefined {
  const ports = outputs.list.filter(
    ({ name }) => Object.hasOwn(given, name) && (given[name] === null || isTensor(given[name])),
  );
  if (ports.length === 0) return undefined;
  const fetched = new Set(ports.map(({ name }) => name));
  for (const name of Object.keys(given)) {
    if (given[name] !== undefined && !fetched.has(name))
      warnUnused(`The fetch ${name}`, "it must be an output's name, with a Tensor or null");
  }
  const targets: Contents[] = [];
  for (const port of ports) if (given[port.name] !== null) targets[port.index] = readTarget(port, given[port.name]);
  return fetchesOf(ports, targets);
}

/** The pair for ONNX Runtime, if the option makes one. */
function readOption(name: string, value: unknown): Pairs[number] | undefined {
  if (name === "tag") return ["tag", expectString(value, "A run's tag").replaceAll("\0", "")];
  if (name === "logSeverityLevel") return ["log-severity", String(takeSeverity(value))];
  const what = `The run option ${name}`;
  if (name === "activeLoraAdapters") {
    if (expectArray(value, what).length > 0)
      throw new TenonError("UNSUPPORTED", `${what} cannot be used; merge the adapter into the model`);
  } else if (name === "terminate") {
    if (value) warnUnused(what, "to stop a run, give it a signal");
  } else if (name === "logVerbosityLevel") {
    if (value) warnUnused(what, VERBOSITY_IS_UNUSED);
  } else if (name === "extra") warnUnused(what, "only a session takes configuration entries");
  else if (name !== "signal" && name !== "timeout") warnUnused(what);
  return undefined;
}

/** Puts the arguments of `run` in the terms of the model's reader, and the outputs in those of onnxruntime-node. */
export class RunTranslator {
  readonly #runner: NativeRunner;
  readonly #outputs: Ports;
  readonly #backend: string;
  readonly #everything: Fetches;
  readonly #lazy: LazyOutputs | undefined;

  constructor(runner: NativeRunner) {
    const { outputs } = runner.reader;
    this.#runner = runner;
    this.#outputs = outputs;
    this.#backend = runner.facts.placement.backend;
    this.#everything = fetchesOf(outputs.list);
    this.#lazy = LazyOutputs.of(runner);
  }

  run(feeds: unknown, second: unknown, third: unknown): Promise<Results> {
    const { reader } = this.#runner;
    if (typeof feeds !== "object" || feeds === null || Array.isArray(feeds) || isTensor(feeds))
      throw wrongType("The feeds", "an object with a Tensor for each input's name", feeds);
    const chosen = second === undefined ? undefined : this.#readFetches(second);
    const options = chosen || second === undefined ? third : second;
    const { cancellation, settings } = options === undefined ? USUAL : this.#readOptions(options);
    const { wanted, finish } = chosen ?? this.#everything;

    const { inputs } = reader;
    const lazy = this.#lazy;
    let claims: Claim[] | undefined;
    const checked = inputs.list.map((port) => {
      const value = (feeds as Results)[port.name];
      const claim = lazy?.claimToFeed(port, value);
      if (!claim) return reader.readFeed(port, toFeed(port, value), false);
      (claims ??= [])[port.index] = claim;
      return undefined;
    });
    const request = { inputs, feeds: checked, wanted, listsOutputs: true, cancellation, backendOptions: settings };
    return lazy ? lazy.run(request, claims, finish) : this.#runner.run(request).then(finish);
  }

  #readFetches(value: unknown): Fetches | undefined {
    if (Array.isArray(value)) return fetchesByName(this.#outputs, value);
    const given = expectObject(value, "The fetches or the options");
    if (isTensor(given)) throw wrongType("The fetches", "names, or Tensors by name", value);
    return fetchesByObject(this.#outputs, given);
  }

  #readOptions(value: unknown): Conditions {
    const options = expectObject(value, "A run's options");
    const settings: Pairs = [];
    for (const name in options) {
      const pair = options[name] === undefined ? undefined : readOption(name, options[name]);
      if (pair && this.#backend === "onnx") settings.push(pair);
      else if (pair) warnUnused(`The run option ${name}`, `it is ONNX Runtime's, and ${this.#backend} runs the model`);
    }
    return { cancellation: readCancellation(options.signal, options.timeout), settings };
  }
}
