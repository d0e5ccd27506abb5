// Runs a model in its reference's terms: with that one's names, layouts and types going in and coming out.
import { invalid, show } from "../../base/error.ts";
import type { Interpreter } from "../interpreter/interpreter.ts";
import type { Feed } from "../interpreter/reader.ts";
import type { TensorInfo } from "../model/info.ts";
import type { Value } from "../tensor/packed.ts";
import { type Dims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { type Arrangement, arranged, arrangementsOf, inTypeOf, mismatch, moved, OPPOSITE, pairUp } from "./pairing.ts";

/** One of the model's tensors, and the reference's. */
export interface Pair {
  readonly name: string;
  readonly reference: string;
  readonly arrangement: Arrangement;
}

export interface Bridge {
  /** The pairs are in the order of the model's inputs. */
  readonly inputs: readonly Pair[];
  readonly outputs: readonly Pair[];
}

export type Model = Pick<Interpreter, "stateful" | "resetState" | "inputs" | "outputs" | "run">;

/** Of the ways that fit, the one in which most dimensions are equal, since an open one fits anything. */
function likeliest(shape: Dims | undefined, own: TensorInfo): Arrangement | undefined {
  if (!shape || own.kind) return "as it is";
  const equalDims = (how: Arrangement) => moved(shape, how).filter((dim, axis) => dim === own.shape?.[axis]).length;
  return arrangementsOf(shape, own).sort((a, b) => equalDims(b) - equalDims(a))[0];
}

/** From what the two declare. Nothing is tried out, so a wrong layout cannot pass for a right one. */
export function bridgeBetween(model: Model, reference: Model): Bridge {
  const inputs = pairUp(model.inputs, reference.inputs).map((original, at) => {
    const own = model.inputs[at];
    if (!original)
      throw invalid(`The reference has no input like ${show(own.name)}, which is ${showShape(own.shape ?? [])}`);
    const arrangement = likeliest(original.shape, own);
    if (!arrangement) throw mismatch(original.shape ?? [], own);
    return { name: own.name, reference: original.name, arrangement };
  });
  const outputs = pairUp(model.outputs, reference.outputs).map((original, at) => {
    const own = model.outputs[at];
    if (!original) throw invalid(`The reference has no output like ${show(own.name)}`);
    return { name: own.name, reference: original.name, arrangement: likeliest(original.shape, own) ?? "as it is" };
  });
  return { inputs, outputs };
}

function asReference(value: Value, how: Arrangement, wanted: Value | undefined): Value {
  if (!contentsOf(value) || !contentsOf(wanted)) return value;
  const [tensor, { shape, elementCount }] = [value as Tensor, wanted as Tensor];
  if (tensor.elementCount !== elementCount) return tensor;
  const ways = arrangementsOf(tensor.shape, { name: "", shape });
  // Files often leave their outputs' shapes out, and then only the run shows which way fits.
  const way = ways.includes(OPPOSITE[how]) ? OPPOSITE[how] : ways[0];
  return way ? arranged(tensor, way, { name: "", shape }) : tensor;
}

export function feedsAcross(bridge: Bridge, model: Model, feeds: Readonly<Record<string, Feed>>): Feed[] {
  return bridge.inputs.map(({ reference, arrangement }, at) => {
    const [feed, own] = [feeds[reference], model.inputs[at]];
    return contentsOf(feed) ? inTypeOf(arranged(feed as Tensor, arrangement, own), own) : feed;
  });
}

/** `expected` are the reference's results. */
export function resultsAcross(
  bridge: Bridge,
  results: Record<string, Value>,
  expected: Record<string, Value>,
): Record<string, Value> {
  return Object.fromEntries(
    bridge.outputs.map(({ name, reference, arrangement }) => [
      reference,
      asReference(results[name], arrangement, expected[reference]),
    ]),
  );
}
