// An interpreter's calls, for a model on a server. Runs do not wait for each other, so that the server can batch them.
import { checkBoolean, checkOptions } from "../../base/check.ts";
import { closedError, TenonError } from "../../base/error.ts";
import {
  arrangeFeeds,
  dimsByLength,
  isNative,
  missingInput,
  type Natives,
  RUN_OPTIONS,
  readNatives,
  readWishes,
  type Wish,
} from "../interpreter/arguments.ts";
import type { Binding } from "../interpreter/binding.ts";
import { readLimits } from "../interpreter/limits.ts";
import { Ports } from "../interpreter/ports.ts";
import { addResult } from "../interpreter/result.ts";
import type { Calls } from "../interpreter/runnable.ts";
import type { NamedTensor } from "../protocol/message.ts";
import type { Described } from "../protocol/metadata.ts";
import type { Value } from "../tensor/packed.ts";
import { checkShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { BoundValues } from "./bound.ts";
import type { Exchange } from "./exchange.ts";
import {
  type FrameSupport,
  guessInput,
  guessInputs,
  guessOutputs,
  NO_FRAMES,
  named,
  portFor,
  portsOf,
  readInput,
} from "./feeds.ts";
import { deliverAnswer } from "./results.ts";

function cannotBlock(call: string): never {
  throw new TenonError("UNSUPPORTED", `${call}Sync cannot wait for a server; use await ${call}`);
}

const isDescribed = ({ list }: Ports): boolean => list.length > 0;

export class ServerCalls implements Calls {
  closed = false;
  readonly #exchange: Exchange;
  readonly #inputs: Ports;
  readonly #outputs: Ports;
  readonly #frames: FrameSupport;
  readonly #bound: BoundValues;
  readonly #pending = new Set<Promise<unknown>>();
  #pendingInvokes = 0;

  constructor(exchange: Exchange, { inputs, outputs, defaultInputs }: Described, frames = NO_FRAMES) {
    this.#exchange = exchange;
    this.#inputs = new Ports("Input", inputs, new Map(), undefined, defaultInputs);
    this.#outputs = portsOf("Output", outputs);
    this.#frames = frames;
    this.#bound = new BoundValues(this.#inputs);
  }

  run(feeds: unknown, options: unknown): Promise<Record<string, Value>> {
    const { signal, timeout, outputs: chosen, into, native, aipp } = checkOptions(options, RUN_OPTIONS, "run");
    const limits = readLimits(signal, timeout);
    const inputs = isDescribed(this.#inputs) ? this.#inputs : guessInputs(feeds);
    const outputs = isDescribed(this.#outputs) ? this.#outputs : guessOutputs(chosen, into);
    const natives = readNatives(native, inputs, outputs);
    const wishes = readWishes(outputs, chosen, into, natives);
    const tensors = this.#readFeeds(feeds, inputs, natives, aipp);
    if (this.closed) throw closedError();

    const wanted = chosen || isDescribed(this.#outputs) ? wishes.map(({ port }) => port) : [];
    const answer = this.#exchange.infer(tensors, wanted, limits);
    const borrowed = wishes.flatMap(({ into }) => contentsOf(into) ?? []);
    for (const contents of borrowed) contents.borrow();
    return this.#track(
      answer.then((answered) => this.#collect(answered, wishes, chosen !== undefined)),
      () => {
        for (const contents of borrowed) contents.giveBack();
      },
    );
  }

  runSync(): never {
    cannotBlock("run");
  }

  invoke(options: unknown): Promise<void> {
    const { signal, timeout } = checkOptions(options, ["signal", "timeout"], "invoke");
    const limits = readLimits(signal, timeout);
    const answer = this.#exchange.infer(this.#bound.prepare(), this.#outputs.list, limits);
    this.#pendingInvokes++;
    return this.#track(
      answer.then((answered) => this.#bound.collect(answered)),
      () => this.#pendingInvokes--,
    );
  }

  invokeSync(): never {
    cannotBlock("invoke");
  }

  setInput(key: unknown, value: unknown, options: unknown): void {
    const { native: asked = false, aipp } = checkOptions(options, ["native", "aipp"], "setInput");
    const native = checkBoolean(asked, "native");
    const guessed = isDescribed(this.#inputs) ? undefined : guessInput(key, value);
    const port = guessed ? portFor("Input", guessed.name, guessed.dtype) : this.#inputs.get(key);
    this.#claimBound("setInput");
    const dims = this.#bound.currentDims(port);
    if (value === null && port.isOmissible) this.#bound.unset(port);
    else if (aipp !== undefined) this.#bound.set(port, this.#frames.convert(port, value, aipp, dims, native));
    else this.#bound.set(port, readInput(port, value, dims ?? dimsByLength(port, value), native));
  }

  getInput(key: unknown): Tensor {
    this.#claimBound("getInput");
    return this.#bound.input(this.#bound.portOf(key));
  }

  resizeInput(key: unknown, shape: unknown): void {
    this.#claimBound("resizeInput");
    this.#bound.resize(this.#bound.portOf(key), checkShape(shape));
  }

  getOutput(key: unknown, options: unknown): Value {
    const native = checkBoolean(checkOptions(options, ["native"], "getOutput").native ?? false, "native");
    this.#claimBound("getOutput");
    return this.#bound.output(key, this.#outputs.find(key), native);
  }

  binding(isOutput: boolean, key: unknown): Binding {
    const ports = isOutput ? this.#outputs : this.#inputs;
    if (isDescribed(ports)) ports.get(key);
    return { zeroCopy: false, reason: "the model is on a server" };
  }

  /** A server starts each request from a fresh state. */
  resetState(): Promise<void> {
    return Promise.resolve();
  }

  /** Waits for the requests that have been sent. */
  async close(): Promise<void> {
    this.closed = true;
    this.#bound.close();
    await Promise.allSettled(this.#pending);
  }

  #readFeeds(feeds: unknown, inputs: Ports, natives: Natives, aipp: unknown): NamedTensor[] {
    const aipps = aipp === undefined ? [] : this.#frames.assign(aipp, inputs);
    const given = arrangeFeeds(feeds, inputs);
    return inputs.list.flatMap((port) => {
      const [value, native, dims] = [given[port.index], isNative(natives, port), this.#bound.dimsOf(port)];
      if (value === undefined && !port.isOmissible) throw missingInput(port, inputs);
      // The protocol's metadata cannot say that an input is optional, so null is left to the server.
      if (value === undefined || value === null) return [];
      if (aipps[port.index]) return named(port, this.#frames.convert(port, value, aipps[port.index], dims, native));
      return named(port, readInput(port, value, dims ?? dimsByLength(port, value), native));
    });
  }

  /** Unless the caller chose the outputs, it gets whatever came. */
  #collect(answered: readonly NamedTensor[], wishes: readonly Wish[], areChosen: boolean): Record<string, Value> {
    const results: Record<string, Value> = Object.create(null);
    for (const tensor of answered) {
      const wish = wishes.find(({ port }) => port.name === tensor.name);
      if (wish) addResult(results, wish.port, deliverAnswer(tensor, wish));
      else if (!areChosen) results[tensor.name] = deliverAnswer(tensor, undefined);
    }
    for (const { port, into } of wishes) {
      if (port.name in results) continue;
      if (port.info.optional) results[port.name] = null;
      else if (areChosen || into) throw this.#exchange.unusable(`${port.label} is not in it`);
    }
    return results;
  }

  #track<T>(work: Promise<T>, onSettled: () => void): Promise<T> {
    this.#pending.add(work);
    return work.finally(() => {
      this.#pending.delete(work);
      onSettled();
    });
  }

  #claimBound(call: string): void {
    if (this.#pendingInvokes > 0)
      throw new TenonError("BUSY", `${call} cannot be used while an invoke is pending; await that first`);
  }
}
