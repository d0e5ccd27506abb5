// Reading items from iterables and streams.
import { invalid, show } from "../../base/error.ts";

/** The items of a run. */
export type Inputs = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream;

export interface Reader {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
  return?(reason?: unknown): unknown;
}

export function checkInputs(value: unknown, rule: string): Inputs {
  if (value instanceof ReadableStream && value.locked) throw invalid(`${rule}, got a stream that has another reader`);
  const isIterable =
    typeof value === "object" &&
    value !== null &&
    typeof Reflect.get(value, Symbol.asyncIterator in value ? Symbol.asyncIterator : Symbol.iterator) === "function";
  if ((isIterable && !ArrayBuffer.isView(value)) || value instanceof ReadableStream) return value as Inputs;
  throw invalid(`${rule}, got ${show(value)}`);
}

/** A stream's own iterator cannot be ended while it waits for a chunk, so its reader ends the stream itself. */
export function readerOf(inputs: Inputs): Reader {
  if (inputs instanceof ReadableStream) {
    const reader = inputs.getReader();
    return { next: () => reader.read() as Promise<IteratorResult<unknown>>, return: (reason) => reader.cancel(reason) };
  }
  const iterator = Symbol.asyncIterator in inputs ? inputs[Symbol.asyncIterator]() : inputs[Symbol.iterator]();
  const stream = inputs as { pipe?: unknown; destroy?: () => void };
  return {
    next: () => iterator.next(),
    return: () => (stream.pipe && stream.destroy ? stream.destroy() : iterator.return?.()),
  };
}

/** It may be waiting for its next item, so this is not awaited; and its failure has nobody left to hear it. */
export function abandon(reader: Reader, reason?: unknown): void {
  Promise.resolve()
    .then(() => reader.return?.(reason))
    .catch(() => {});
}
