// A signature is a model's inputs and outputs as plain data: `tenon types` writes one, and loading checks the file by it.
import { checkBoolean, checkChoice, checkOptions, checkRecord, ifGiven } from "../../base/check.ts";
import { about, show, TenonError } from "../../base/error.ts";
import { isQuantized, type TensorInfo } from "../model/info.ts";
import { checkDType, type DType } from "../tensor/dtype.ts";
import { checkShape, showShape } from "../tensor/shape.ts";
import { showNames } from "./names.ts";
import type { Port, Ports } from "./ports.ts";

/** One input or output in a {@link Signature}. Its fields mean what those of a {@link TensorInfo} do. */
export interface TensorSignature {
  readonly dtype: DType;
  readonly shape?: readonly number[];
  /** If so, a run takes and gives float32, and `dtype` is what is stored. */
  readonly quantized?: boolean;
  readonly kind?: "sequence" | "map";
  readonly keyDtype?: DType;
  /** If so, an input may be left out, or an output may be null. */
  readonly optional?: boolean;
}

/**
 * A model's inputs and outputs by name, as `tenon types MODEL` writes them. See docs/types.md. A model matches its
 * signature even if it has further outputs, or further inputs that are optional. An open axis, on either side,
 * matches any size.
 *
 * @example
 * ```ts
 * const signature = { inputs: { image: { dtype: "float32" } }, outputs: { probs: { dtype: "float32" } } } as const;
 * await using model = await Interpreter.open("model.onnx", { signature });
 * const { probs } = await model.run({ image: pixels });
 * const scores: Float32Array = probs.data;
 * ```
 */
export interface Signature {
  readonly inputs: Readonly<Record<string, TensorSignature>>;
  readonly outputs: Readonly<Record<string, TensorSignature>>;
}

export function signatureOf(info: TensorInfo, hasDefault = false): TensorSignature {
  const { dtype, shape, kind, keyDtype, optional } = info;
  return {
    dtype,
    ...(shape && { shape }),
    ...(isQuantized(info) && { quantized: true }),
    ...(kind && { kind }),
    ...(keyDtype && { keyDtype }),
    ...((optional || hasDefault) && { optional: true }),
  };
}

function checkEntry(value: unknown): TensorSignature {
  const given = checkOptions(value, ["dtype", "shape", "quantized", "kind", "keyDtype", "optional"], "An entry");
  return Object.freeze({
    dtype: checkDType(given.dtype),
    shape: ifGiven(given.shape, (shape) => checkShape(shape, "shape", -1)),
    quantized: checkBoolean(given.quantized ?? false, "quantized"),
    kind: ifGiven(given.kind, (kind) => checkChoice(kind, ["sequence", "map"] as const, "kind")),
    keyDtype: ifGiven(given.keyDtype, checkDType),
    optional: checkBoolean(given.optional ?? false, "optional"),
  });
}

function checkEntries(value: unknown, what: string): Signature["inputs"] {
  const entries = Object.entries(checkRecord(value, what)).map(([name, entry]) => {
    try {
      return [name, checkEntry(entry)];
    } catch (error) {
      throw about(`${what}[${show(name)}]`, error);
    }
  });
  return Object.freeze(Object.fromEntries(entries));
}

export function checkSignature(value: unknown): Signature {
  const { inputs, outputs } = checkOptions(value, ["inputs", "outputs"], "signature");
  return { inputs: checkEntries(inputs, "signature.inputs"), outputs: checkEntries(outputs, "signature.outputs") };
}

function showType({ dtype, quantized, kind, keyDtype }: TensorSignature): string {
  const values = `${quantized ? "quantised " : ""}${dtype}${keyDtype ? ` by ${keyDtype} keys` : ""}`;
  return kind ? `a ${kind} of ${values}` : values;
}

/** It gives undefined if a program that was written for `wanted` works with the port. */
function differenceOf(port: Port, wanted: TensorSignature): string | undefined {
  const found = signatureOf(port.info, port.isOmissible);
  // A server takes and gives the real values of a quantised tensor.
  const isServedReal = port.isOnServer && wanted.quantized && found.dtype === "float32";
  if (showType(found) !== showType(wanted) && !isServedReal) return `is ${showType(found)}, not ${showType(wanted)}`;
  if (port.isOutput && found.optional && !wanted.optional) return "can be null";
  if (!port.isOutput && wanted.optional && !found.optional) return "cannot be left out";
  const [has, wants] = [found.shape, wanted.shape];
  if (!has || !wants || port.isVague) return undefined;
  const fits =
    has.length === wants.length && has.every((dim, axis) => dim === wants[axis] || dim < 0 || wants[axis] < 0);
  return fits ? undefined : `has the shape ${showShape(has)}, not ${showShape(wants)}`;
}

function mismatch(difference: string): TenonError {
  const advice = "Check the file, or run `tenon types` again";
  return new TenonError("INVALID_MODEL", `The model does not match its signature. ${difference}. ${advice}`);
}

function matchEntries(entries: Signature["inputs"], ports: Ports, noun: string): Set<Port> {
  const matched = new Set<Port>();
  for (const [name, wanted] of Object.entries(entries)) {
    const port = ports.find(name);
    if (!port) throw mismatch(`It has no ${noun} ${show(name)}; its ${noun}s are ${showNames(ports.main, name)}`);
    const difference = differenceOf(port, wanted);
    if (difference) throw mismatch(`${port.label} ${difference}`);
    matched.add(port);
  }
  return matched;
}

/** The model may have further outputs, and further inputs that a run can leave out. */
export function matchSignature(signature: Signature, inputs: Ports, outputs: Ports): void {
  const fed = matchEntries(signature.inputs, inputs, "input");
  const unfed = inputs.list.find((port) => !port.isOmissible && !fed.has(port));
  if (unfed) throw mismatch(`${unfed.label} is not in the signature`);
  matchEntries(signature.outputs, outputs, "output");
}
