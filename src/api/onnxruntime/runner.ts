// From the arguments of `run` to its results.
import { TenonError } from "../../base/error.ts";
import type { Pairs } from "../backends/descriptor.ts";
import type { Executor } from "../interpreter/executor.ts";
import { type Limits, NO_LIMITS, readLimits } from "../interpreter/limits.ts";
import type { Port, Ports } from "../interpreter/ports.ts";
import type { Request, Wish } from "../interpreter/request.ts";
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
import { VERBOSITY_IS_UNUSED } from "./options.ts";
import type { Tensor } from "./tensor.ts";
import { fillTarget, isTensor, readInput, readTarget, toResult } from "./values.ts";

type Results = Record<string, Tensor>;

/** The outputs that a run wants, in the model's order, and how to make its results of them. */
interface Fetches {
  readonly wishes: readonly Wish[];
  readonly finish: (values: Record<string, Value>) => Results;
}

interface Conditions {
  readonly limits: Limits;
  readonly settings: Pairs | undefined;
}

const USUAL: Conditions = { limits: NO_LIMITS, settings: undefined };
/** No feed is one of Tenon's own Tensors, so a run that must wait copies them all. */
const NONE_BORROWED: readonly unknown[] = [];

/** `targets` has the caller's own tensors, by output. They are filled, and the results are still new ones. */
function fetchesOf(ports: readonly Port[], targets: readonly (Contents | undefined)[] = []): Fetches {
  const wishes = ports.map((port) => ({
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
  return { wishes, finish };
}

function fetchesByName(outputs: Ports, given: readonly unknown[]): Fetches {
  const names = expectList(given, "The fetches", (name) => expectString(name, "A name in the fetches"));
  if (names.length === 0) throw wrongType("The fetches", "one name or more", names);
  for (const name of names) {
    if (!outputs.find(name)) throw outOfRange("A name in the fetches", `one of ${outputs.showNames()}`, name);
  }
  return fetchesOf(outputs.list.filter(({ name }) => names.includes(name)));
}

/** Undefined if it gives no output a tensor or null, and so is the run's options. */
function fetchesByObject(outputs: Ports, given: Record<string, unknown>): Fetches | undefined {
  const ports = outputs.list.filter(
    ({ name }) => Object.hasOwn(given, name) && (given[name] === null || isTensor(given[name])),
  );
  if (ports.length === 0) return undefined;
  for (const name of Object.keys(given)) {
    if (given[name] !== undefined && !ports.some((port) => port.name === name))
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

export class Runner {
  readonly #inputs: Ports;
  readonly #outputs: Ports;
  readonly #backend: string;
  readonly #everything: Fetches;

  constructor({ inputs, outputs }: Executor, backend: string) {
    this.#inputs = inputs;
    this.#outputs = outputs;
    this.#backend = backend;
    this.#everything = fetchesOf(outputs.list);
  }

  run(executor: Executor, feeds: unknown, second: unknown, third: unknown): Promise<Results> {
    if (typeof feeds !== "object" || feeds === null || Array.isArray(feeds) || isTensor(feeds))
      throw wrongType("The feeds", "an object with a Tensor for each input's name", feeds);
    const chosen = second === undefined ? undefined : this.#readFetches(second);
    const options = chosen || second === undefined ? third : second;
    const { limits, settings } = options === undefined ? USUAL : this.#readOptions(options);
    const { wishes, finish } = chosen ?? this.#everything;

    const ports = this.#inputs.list;
    const contents: Request["feeds"] = new Array(ports.length);
    for (let at = 0; at < ports.length; at++) contents[at] = readInput(ports[at], (feeds as Results)[ports[at].name]);
    return executor.enqueue({ feeds: contents, wishes, limits, given: NONE_BORROWED, settings }, finish);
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
    return { limits: readLimits(options.signal, options.timeout), settings };
  }
}
