// Merges requests along their first axis, and splits the results.

import type { Cancellation } from "../../base/cancellation.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import type { Batching } from "../descriptions/model.ts";
import type { Port } from "../interpreter/ports.ts";
import type { JoinableInput, PreparedInput } from "../interpreter/prepared.ts";
import { addResult, deliver } from "../interpreter/result.ts";
import type { Outputs, Request, WantedOutput } from "../interpreter/runner.ts";
import { cleanBools, copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { showShape } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";
import { Audit } from "./audit.ts";

type Feed = Contents | JoinableInput;
const AN_INPUT = "An input";

export function rowsOf({ feeds }: Request): number {
  return (feeds[0] as Feed).dims[0];
}

function kindOf(feed: Feed): string {
  return feed instanceof Contents ? feed.dims.slice(1).join() : feed.kind;
}

/** The rows go straight to the run's own memory. Padding repeats the last one, because zeros can be bad input. */
function joinTensors(parts: readonly Contents[], rows: number): PreparedInput {
  const [{ dtype, dims, length }] = parts;
  const row = length / dims[0];
  return {
    dims: dims.with(0, rows),
    length: rows * row,
    writeTo(whole) {
      let at = 0;
      for (const part of parts) {
        copyElements(whole, part.data(AN_INPUT) as TypedArray, at);
        at += part.length;
      }
      for (; at < rows * row; at += row) whole.copyWithin(at, at - row, at);
      if (dtype === "bool") cleanBools(whole);
    },
  };
}

/** A merged run, from whose outputs each request takes its own rows. */
export class Batch {
  readonly request: Request;
  readonly rows: number;
  #outputs: Outputs = {};

  constructor(requests: readonly Request[], rows: number, cancellation: Cancellation, inputCount: number) {
    const feeds = requests[0].feeds.map((first, index) => {
      // An input that has a default value has no rows, and a request that feeds one is merged with no other.
      if (index >= inputCount) return first;
      const parts = requests.map((request) => request.feeds[index]);
      return first instanceof Contents
        ? joinTensors(parts as Contents[], rows)
        : (first as JoinableInput).join(parts as JoinableInput[], rows);
    });
    const ports = new Set(requests.flatMap(({ wanted }) => wanted.map(({ port }) => port)));
    const wanted = [...ports].map((port): WantedOutput => ({ port, dequantizes: false, into: undefined }));
    this.request = { inputs: requests[0].inputs, feeds, wanted, listsOutputs: true, cancellation };
    this.rows = rows;
  }

  /** Throws unless each output has a row for each row of the inputs. */
  receive(outputs: Outputs): void {
    this.#outputs = outputs;
    for (const { port } of this.request.wanted) {
      const { dims } = contentsOf(outputs[port.name]) as Contents;
      if (dims[0] === this.rows) continue;
      throw new TenonError(
        "UNSUPPORTED",
        `${port.label} has the shape ${showShape(dims)} for a batch of ${this.rows}, so it cannot be split`,
      );
    }
  }

  /** The results of a request whose rows start at `first`. */
  outputsFor(request: Request, first: number): Outputs {
    const rows = rowsOf(request);
    const outputs: Outputs = Object.create(null);
    for (const wanted of request.wanted) {
      const { port } = wanted;
      const { dims } = contentsOf(this.#outputs[port.name]) as Contents;
      addResult(outputs, port, deliver(wanted, this.storedRows(port, first, rows), dims.with(0, rows)));
    }
    return outputs;
  }

  /** Gives a view of some rows of an output, as the backend stores them. */
  storedRows({ name, label }: Port, first: number, count: number): TypedArray {
    const whole = contentsOf(this.#outputs[name]) as Contents;
    const row = whole.length / this.rows;
    return (whole.data(label) as TypedArray).subarray(first * row, (first + count) * row);
  }

  /** Lets the merged outputs' memory be reused. */
  close(): void {
    for (const output of Object.values(this.#outputs)) contentsOf(output)?.close();
  }
}

/** A request's rows start at `first` in a batch that has run. */
export interface Place {
  readonly batch: Batch;
  readonly first: number;
}

export function placesIn(batch: Batch, members: readonly { readonly request: Request }[]): Place[] {
  let rows = 0;
  return members.map(({ request }) => {
    const first = rows;
    rows += rowsOf(request);
    return { batch, first };
  });
}

/** Decides which requests go together, and in a run of what size. */
export class Batcher {
  readonly maxDelay: number;
  readonly largestRun: number;
  /** The most rows that are merged. It falls if the model proves unable to take so many. */
  maxRows: number;
  /** This is set once merging is known to change the model's answers. */
  whyNotMerged: string | undefined;
  /** There is none if the user accepts changed answers. */
  readonly audit: Audit | undefined;
  readonly #name: string;
  readonly #inputCount: number;
  readonly #steps: readonly number[] | undefined;

  /** `inputCount` leaves out the inputs that have default values, which have no rows. */
  constructor(name: string, batching: Batching, steps: readonly number[] | undefined, inputCount: number) {
    const { maxBatch, maxDelay = 0, inexact } = batching;
    this.#name = name;
    this.audit = inexact ? undefined : new Audit();
    this.#inputCount = inputCount;
    this.maxDelay = maxDelay;
    this.maxRows = Math.min(maxBatch, steps?.at(-1) ?? maxBatch);
    this.#steps = steps;
    this.largestRun = this.sizeFor(this.maxRows);
  }

  stopMerging(reason: string): void {
    if (this.whyNotMerged) return;
    this.whyNotMerged = reason;
    this.maxRows = 1;
    const advice = "Set batching.inexact, or pass serve --inexact, to merge them all the same";
    // The log runs the caller's code, which must not come in the middle of a load.
    queueMicrotask(() =>
      writeLog("warning", `The requests to ${show(this.#name)} are not merged: ${reason}. ${advice}`),
    );
  }

  /** Requests with the same lane can be merged. Undefined is one that runs as it is. */
  laneOf(request: Request): string | undefined {
    const hasDefaults = request.feeds.length > this.#inputCount;
    const [feeds, rows] = [
      (hasDefaults ? request.feeds.slice(0, this.#inputCount) : request.feeds) as Feed[],
      rowsOf(request),
    ];
    const isRegular = rows > 0 && feeds.every(({ dims }) => dims[0] === rows);
    const most = this.#steps?.at(-1);
    if (most && !(isRegular && rows <= most)) {
      const shapes = feeds.map(({ dims }) => showShape(dims)).join(", ");
      throw invalid(`The inputs must have the same first dimension, from 1 to ${most}; got ${shapes}`);
    }
    if (hasDefaults && request.feeds.findLastIndex(Boolean) >= this.#inputCount) return undefined;
    return isRegular ? feeds.map(kindOf).join(";") : undefined;
  }

  sizeFor(rows: number): number {
    return this.#steps?.find((step) => step >= rows) ?? rows;
  }

  /** It gives undefined for one request that needs no padding. */
  merge(requests: readonly Request[], cancellation: Cancellation): Batch | undefined {
    const isAsItIs = requests.length === 1 && (!this.#steps || this.#steps.includes(rowsOf(requests[0])));
    return isAsItIs ? undefined : this.join(requests, cancellation);
  }

  /** The batch is padded to `rows`, or by default to the next step. */
  join(requests: readonly Request[], cancellation: Cancellation, rows?: number): Batch {
    const size = rows ?? this.sizeFor(requests.reduce((total, request) => total + rowsOf(request), 0));
    return new Batch(requests, size, cancellation, this.#inputCount);
  }
}
