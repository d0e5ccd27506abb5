// Runs a session so that its caches and large outputs stay in native memory, and are fed back from there.
import { LocalSession } from "../../ffi/local-session.ts";
import { holdRequest } from "../interpreter/hold.ts";
import { Growth } from "../interpreter/native/growth.ts";
import { KeptNumbers } from "../interpreter/native/kept.ts";
import type { Machinery, NativeRunner } from "../interpreter/native/runner.ts";
import type { Work } from "../interpreter/native/scheduler.ts";
import type { Pair } from "../interpreter/native/state-pairs.ts";
import type { Port } from "../interpreter/ports.ts";
import type { KeptValue, Outputs, Request, WantedOutput } from "../interpreter/runner.ts";
import { Contents } from "../tensor/contents.ts";
import type { NumericDType } from "../tensor/dtype.ts";
import { type Dims, sameDims } from "../tensor/shape.ts";
import { contentsOf, tensorOf } from "../tensor/tensor.ts";
import { bytesIn, Claim, type Home, LazyValue } from "./lazy-value.ts";
import { claimOf, lazyTensor, type Tensor } from "./tensor.ts";

/** Copying less than this costs too little to risk the further calls that a lazy output takes when it is read. */
const SMALLEST_LAZY = 256 * 1024;
/** An output that was read is copied at once from then on, but is tried again after at most this many runs. */
const RUNS_PER_TRIAL = 64;
/** The values that a run does not use may take this much, or else enough for so many other sequences like its own. */
const IDLE_BYTES = 16 * 1024 * 1024;
const IDLE_SEQUENCES = 3;

const isPlain = ({ packed, isQuantized, dtype }: Port): boolean => !packed && !isQuantized && dtype !== "bool";
/** Exporters name a decoder's caches so, and transformers.js feeds back every such output. */
const isCache = ({ name }: Port): boolean => name.startsWith("present");

const isLarge = (port: Port, dims: Dims | undefined): boolean => !!dims && bytesIn(port, dims) >= SMALLEST_LAZY;

interface LazyRun {
  /** It wants only the outputs that are not lazy, and has no feed for an input that has a claim. */
  readonly request: Request;
  /** These are by input. */
  readonly claims: readonly (Claim | undefined)[];
  readonly outputs: readonly Port[];
  /** `prepare` lists the values that the run reads where they are, and by output those that it extends there. */
  readonly fed: Set<LazyValue>;
  readonly grown: (readonly [LazyValue, KeptValue] | undefined)[];
}

/**
 * Nothing says when a program drops a tensor, so native memory is bounded by moving values out to ordinary arrays.
 * That costs the one copy that onnxruntime-node makes of every output.
 */
export class LazyOutputs implements Work<LazyRun, Outputs> {
  readonly #runner: NativeRunner;
  readonly #machinery: Machinery;
  readonly #home: Home;
  /** These outputs are lazy in the next run. */
  readonly #lazy = new Set<Port>();
  /** These are no caches, and are lazy if their last value was large and they have not been read lately. */
  readonly #variable: readonly Port[];
  #runCount = 0;
  /** By output, this has the number that its next value is kept under. A run that fails leaves it for the next. */
  readonly #spares: number[] = [];
  readonly #growth: Growth | undefined;
  readonly #growing: readonly Pair[];
  /** The last run read these, and gave others in their place. */
  readonly #replaced: LazyValue[] = [];

  /** A value in another process would be lost in a crash, and only ONNX Runtime hands its values over. */
  static of(runner: NativeRunner): LazyOutputs | undefined {
    const { session, keeper } = runner.machinery;
    const canKeep = session instanceof LocalSession && !keeper && runner.facts.placement.backend === "onnx";
    return canKeep ? new LazyOutputs(runner, session) : undefined;
  }

  private constructor(runner: NativeRunner, session: LocalSession) {
    this.#runner = runner;
    this.#machinery = runner.machinery;
    this.#home = { session, numbers: new KeptNumbers(session), values: new Set(), bytes: 0, wereRead: new Set() };
    const { reader, growingCaches } = this.#machinery;
    const plain = reader.outputs.list.filter(isPlain);
    for (const port of plain) if (isCache(port) || isLarge(port, port.fixedDims)) this.#lazy.add(port);
    this.#variable = plain.filter((port) => !isCache(port) && (!port.fixedDims || this.#lazy.has(port)));
    const names = growingCaches?.layers.flat() ?? [];
    this.#growing = names.map(([past, present]) => [reader.inputs.get(past), reader.outputs.get(present)]);
    this.#growth = growingCaches && Growth.of(growingCaches, this.#growing, reader.inputs);
    runner.onClosing = () => this.#moveAllOut();
  }

  /** Gives a claim for a run if `value` is a lazy tensor that the input can read where it is. */
  claimToFeed(port: Port, value: unknown): Claim | undefined {
    if (this.#home.values.size === 0) return undefined;
    // The caller's getters run here, before the claim is looked at.
    const { type, dims } = (claimOf(value) ? value : {}) as Partial<Tensor>;
    const lazy = claimOf(value)?.wholeIn(this.#home);
    // Libraries replace a tensor's dims.
    const isAsGiven = lazy && type === lazy.port.dtype && Array.isArray(dims) && sameDims(lazy.kept.dims, dims);
    if (!isAsGiven || type !== port.dtype || !isPlain(port)) return undefined;
    port.checkDims(lazy.kept.dims);
    return new Claim(lazy);
  }

  /** A lazy output comes to `finish` as the drop-in's own tensor. */
  run<T>(request: Request, claims: readonly Claim[] | undefined, finish: (outputs: Outputs) => T): Promise<T> {
    const { wereRead } = this.#home;
    if (wereRead.size > 0) {
      for (const port of wereRead) if (!isCache(port)) this.#lazy.delete(port);
      if (++this.#runCount % RUNS_PER_TRIAL === 0) wereRead.clear();
    }
    if (this.#lazy.size === 0 && this.#home.values.size === 0 && !claims && !this.#home.numbers.hasUnsent) {
      const running = this.#runner.run(request);
      return running.then(this.#variable.length > 0 ? (outputs) => finish(this.#noteSizes(outputs)) : finish);
    }
    const { scheduler } = this.#runner.machinery;
    const wanted: WantedOutput[] = [];
    const outputs: Port[] = [];
    for (const output of request.wanted) {
      if (this.#lazy.has(output.port)) outputs.push(output.port);
      else wanted.push(output);
    }
    const run: LazyRun = { request: { ...request, wanted }, claims: claims ?? [], outputs, fed: new Set(), grown: [] };
    const giveBack = holdRequest(request, !scheduler.isIdle);
    const release = (): void => {
      giveBack?.();
      for (const claim of run.claims) claim?.release();
    };
    return scheduler.add(this, run, request.cancellation, release).then((results) => finish(this.#noteSizes(results)));
  }

  prepare(run: LazyRun): void {
    const { request, claims, outputs, fed } = run;
    const home = this.#home;
    const feeds = [...request.feeds];
    const values = claims.map((claim, index) => {
      if (!claim) return undefined;
      const value = claim.wholeIn(home);
      if (value && !fed.has(value)) {
        fed.add(value);
        return value;
      }
      // An earlier run has extended the value or moved it out, or this one may extend it for another input.
      feeds[index] = new Contents(claim.dtype, claim.dims, undefined, claim.take() as never);
      return undefined;
    });
    this.#moveIdleOut(fed);
    this.#machinery.requestTransfer.prepare({ ...request, feeds });

    const place = (port: Port, kept: number, dims: Dims | undefined): void =>
      this.#machinery.table.slotOf(port).set(0, 0, dims ? bytesIn(port, dims) : 0, dims, 0, kept);
    for (const port of request.inputs.list) {
      const value = values[port.index]?.kept;
      if (value) place(port, value.kept, value.dims);
    }
    const wanted = new Set(outputs);
    const axis = this.#machinery.growingCaches?.axis;
    const pasts = this.#growing.map(([input, output]) => {
      const value = values[input.index];
      return value && wanted.has(output) && (value.axis ?? axis) === axis ? value.kept : undefined;
    });
    this.#growth?.begin({ values: pasts }, feeds)?.forEach((longer, at) => {
      const [input, output] = this.#growing[at];
      const value = values[input.index] as LazyValue;
      // The buffer may become longer whatever becomes of the run.
      value.axis = axis;
      run.grown[output.index] = [value, longer];
      for (const port of [input, output]) place(port, longer.kept, longer.bufferDims);
    });
    for (const port of outputs)
      if (!run.grown[port.index]) place(port, (this.#spares[port.index] ||= home.numbers.take()), undefined);
    home.numbers.send();
  }

  collect({ request, outputs, fed, grown }: LazyRun): Outputs {
    const results = this.#machinery.requestTransfer.collect(request);
    const earlier = new Map([...fed].map((value) => [value.port, value]));
    const made: KeptValue[] = [];
    for (const port of outputs) {
      const slot = this.#machinery.table.slotOf(port);
      const [extended, longer] = grown[port.index] ?? [];
      const dims = slot.isAsPlaced ? (slot.dims as Dims) : slot.resultDims();
      const isExtended = longer && sameDims(dims, longer.bufferDims as Dims);
      const kept = (made[port.index] = isExtended ? longer : { dims, kept: longer?.kept ?? this.#spares[port.index] });
      extended?.grow(kept);
      port.checkDims(kept.dims);
      if (!extended && dims.includes(0)) {
        results[port.name] = tensorOf(Contents.bare(port.dtype as NumericDType, dims));
        continue;
      }
      const value = extended ?? this.#keep(port, kept, earlier.get(port));
      results[port.name] = lazyTensor(new Claim(value), isCache(port)) as never;
    }
    this.#growth?.end({ values: this.#growing.map(([, output]) => made[output.index]) });
    return results;
  }

  /** `earlier` is a value of the same output's that the run was fed. */
  #keep(port: Port, kept: KeptValue, earlier: LazyValue | undefined): LazyValue {
    this.#spares[port.index] = 0;
    if (earlier?.tryToGrow(kept)) return earlier;
    if (earlier) this.#replaced.push(earlier);
    return new LazyValue(this.#home, port, kept);
  }

  #noteSizes(outputs: Outputs): Outputs {
    for (const port of this.#variable) {
      const value = outputs[port.name];
      const dims = (contentsOf(value) ?? claimOf(value))?.dims;
      if (isLarge(port, dims)) this.#lazy.add(port);
      else if (dims && this.#lazy.size > 0) this.#lazy.delete(port);
    }
    return outputs;
  }

  #moveIdleOut(fed: ReadonlySet<LazyValue>): void {
    const home = this.#home;
    for (const value of this.#replaced.splice(0)) if (value.home && !fed.has(value)) value.moveOut();
    let fedBytes = 0;
    for (const value of fed) {
      fedBytes += value.cost;
      home.values.delete(value);
      home.values.add(value);
    }
    const most = fedBytes + Math.max(IDLE_BYTES, IDLE_SEQUENCES * fedBytes);
    for (const value of home.values) {
      if (home.bytes <= most) break;
      value.moveOut();
    }
  }

  #moveAllOut(): void {
    for (const value of this.#home.values) {
      try {
        value.moveOut();
      } catch (error) {
        value.lose(error);
      }
    }
  }
}
