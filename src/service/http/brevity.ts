// Which requests are over too soon to be worth cancelling. One that can be cancelled must leave the event loop,
// and for a small model that hand-off takes many times as long as the run.
import type { ManagedModel } from "../../api/manager/manager.ts";
import type { NamedTensor } from "../../api/protocol/message.ts";

/** Queueing included, so that cancelling resumes under overload. */
const BRIEF_MS = 20;

/** By version of a model, the most values that a request has had and been brief. */
const briefSizes = new WeakMap<ManagedModel["inputs"], number>();

/** An integer or a string can be a count of steps or a shape, so that the size says nothing of the time. */
export function sizeOf(tensors: readonly NamedTensor[]): number {
  return tensors.reduce((size, { dtype, data }) => size + (dtype.includes("float") ? data.length : Number.NaN), 0);
}

export function isBrief({ inputs }: ManagedModel, size: number): boolean {
  return size <= (briefSizes.get(inputs) ?? -1);
}

export function noteTime(model: ManagedModel, size: number, milliseconds: number): void {
  if (milliseconds > BRIEF_MS) briefSizes.delete(model.inputs);
  else if (size >= 0 && !isBrief(model, size)) briefSizes.set(model.inputs, size);
}
