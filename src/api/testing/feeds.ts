// The arbitrary for a model's inputs.
import type { Arbitrary } from "fast-check";
import { checkInteger, checkOptions, checkRecord, ifGiven, isRecord } from "../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../base/error.ts";
import type { Feed } from "../interpreter/reader.ts";
import { isQuantized, type TensorInfo } from "../model/info.ts";
import { integerRange } from "../tensor/plain.ts";
import type { Quantization } from "../tensor/quantize.ts";
import { checkShape, fitsPattern, MAX_TENSOR_BYTES, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { domainOf, isFloat, type Range, VALUE_OPTIONS, type ValueOptions } from "./domain.ts";
import { arbitraryOf } from "./fast-check.ts";
import { printTensor, printValues } from "./print.ts";
import { type Axis, buildTensor, type Draft, drawSample, type Pattern, type Sample } from "./sample.ts";
import { shrinkSample } from "./shrink.ts";
import { SIZE_OPTIONS, type SizeOptions, sizesOf } from "./tensors.ts";

/** What `feeds` makes for one input. */
export interface InputValueOptions extends ValueOptions {
  /** Narrows the model's own shape, in which -1 stays open. A format that stores no shapes needs this. */
  shape?: readonly number[];
}

/** Options of `feeds`. `min` and `max` apply to floats and quantised inputs. Give an integer's range in `inputs`. */
export interface FeedsOptions extends ValueOptions, SizeOptions {
  /** Maps an input's name to its own options, or to the one Tensor that it always gets. */
  inputs?: Readonly<Record<string, InputValueOptions | Tensor>>;
  /** Maps an axis's name to its one size, or to its own range of sizes. */
  dimensions?: Readonly<Record<string, number | SizeOptions>>;
}

export const FEEDS_OPTIONS: readonly string[] = [...VALUE_OPTIONS, ...SIZE_OPTIONS, "inputs", "dimensions"];

/** The real values that a quantised input can hold, in every channel. */
export function quantisedRange(info: TensorInfo): Range | undefined {
  if (!isQuantized(info)) return undefined;
  const channels = info.channelQuantization?.channels ?? [info.quantization as Quantization];
  const [least, most] = integerRange(info.dtype).map((end) =>
    channels.map(({ scale, zeroPoint }) => (Number(end) - zeroPoint) * scale),
  );
  return [least.reduce((a, b) => Math.max(a, b)), most.reduce((a, b) => Math.min(a, b))];
}

/** Bytes are usually pixels, and other whole numbers may be indices. */
function usualRange({ dtype }: TensorInfo): Range {
  if (isFloat(dtype)) return [-1, 1];
  return dtype === "uint8" || dtype === "int8" ? [-128, 255] : [0, 1];
}

/** Exporters name a decoder's mask "past + 1", or "past + length". */
function termsOf(name: string): Axis {
  if (!/^\s*\w+(\s*\+\s*\w+)+\s*$/.test(name)) return [name];
  return name.split("+").map((term) => (/^\s*\d+\s*$/.test(term) ? Number(term) : term.trim()));
}

/** Open dimensions with no name are shared by their axis, since they are mostly one batch size. */
const UNNAMED = "\0";

/** The shape that is given, with the names of the dimensions that it leaves open. */
function axesOf({ name, shape, dimNames, kind, keyDtype }: TensorInfo, given: readonly number[] | undefined): Axis[] {
  const merged = given?.map((dim, axis) => (dim === -1 ? (shape?.[axis] ?? -1) : dim));
  if (merged && shape && !fitsPattern(merged, shape))
    throw invalid(`The input ${show(name)} has the shape ${showShape(shape)}, which ${showShape(merged)} does not fit`);
  const dims = keyDtype ? [-1] : (merged ?? shape ?? (kind && [-1]));
  if (!dims) throw invalid(`The model gives ${show(name)} no shape; add inputs: { ${show(name)}: { shape } }`);
  return dims.map((dim, axis) => (dim === -1 ? termsOf(dimNames?.[axis] || UNNAMED + axis) : [dim]));
}

function patternOf(info: TensorInfo, own: InputValueOptions, all: FeedsOptions, range: Range | undefined): Pattern {
  const what = `The input ${show(info.name)}`;
  if (info.aipp?.mode === "dynamic")
    throw new TenonError(
      "UNSUPPORTED",
      `${what} takes only frames, with an Aipp; generate those with frames and aipps`,
    );
  const dtype = quantisedRange(info) ? "float32" : info.dtype;
  const common = isFloat(dtype) ? all : { special: all.special };
  const isRanged = (own.min ?? own.max) !== undefined;
  const options = { ...(isRanged ? own : common), special: own.special ?? common.special };
  const most = info.kind === "sequence" ? 3 : 1;
  return {
    dtype,
    layout: info.shape?.length === 4 ? info.layout : undefined,
    axes: axesOf(
      info,
      ifGiven(own.shape, (value) => checkShape(value, `${what}: shape`, -1)),
    ),
    domain: domainOf(dtype, options, quantisedRange(info) ?? range ?? usualRange(info), what),
    count: [info.optional ? 0 : 1, most],
  };
}

function checkNames(given: unknown, known: readonly string[], noun: string): Map<string, unknown> {
  const entries = new Map(Object.entries(ifGiven(given, (value) => checkRecord(value, `${noun}s`)) ?? {}));
  for (const name of entries.keys()) {
    if (!known.includes(name)) throw invalid(`The model has no ${noun} ${show(name)}; it has ${showAll(known)}`);
  }
  return entries;
}

function choicesFor(inputs: readonly TensorInfo[], axes: readonly (readonly Axis[])[], options: FeedsOptions) {
  const names = [...new Set(axes.flat(2).filter((term) => typeof term === "string"))];
  const declared = inputs.flatMap(({ dimNames = [] }) => dimNames.filter(Boolean).flatMap(termsOf));
  const given = checkNames(
    options.dimensions,
    [...new Set(declared.filter((term) => typeof term === "string"))],
    "dimension",
  );
  const usual = sizesOf(options, "feeds");
  const choices = new Map<string, readonly number[]>(names.map((name) => [name, usual]));
  for (const [at, { batchSteps }] of inputs.entries()) {
    const first = axes[at][0]?.[0];
    if (batchSteps && typeof first === "string") choices.set(first, batchSteps);
  }
  for (const [name, value] of given) {
    const what = `The dimension ${show(name)}`;
    const sizes = isRecord(value)
      ? sizesOf(checkOptions(value, SIZE_OPTIONS, what), what)
      : [checkInteger(value, 0, MAX_TENSOR_BYTES, what)];
    choices.set(name, sizes);
  }
  return choices;
}

/** A dimension that one input's given shape fixes is fixed for all. */
function pinDimensions(
  choices: Map<string, readonly number[]>,
  info: TensorInfo,
  shape: readonly number[] | undefined,
): void {
  for (const [axis, dim] of (shape ?? []).entries()) {
    const name = info.dimNames?.[axis] || (info.shape?.[axis] === -1 ? UNNAMED + axis : "");
    if (dim !== -1 && choices.has(name)) choices.set(name, [dim]);
  }
}

function assemble<T, Part>({ kind }: TensorInfo, parts: Part[], list: (parts: Part[]) => T, nothing: T): T | Part {
  if (parts.length === 0) return nothing;
  return kind === "sequence" ? list(parts) : parts[0];
}

const keyAt = ({ keyDtype }: TensorInfo, at: number) =>
  keyDtype === "string" ? String.fromCharCode(97 + at) : BigInt(at);

function buildFeed(info: TensorInfo, drafts: readonly Draft[]): Feed {
  const build = (draft: Draft): Feed =>
    info.keyDtype ? new Map(draft.values.map((value, at) => [keyAt(info, at), value])) : buildTensor(draft);
  return assemble<Feed, Feed>(info, drafts.map(build), (parts) => parts, null);
}

function printFeed(info: TensorInfo, drafts: readonly Draft[]): string {
  const print = (draft: Draft) => (info.keyDtype ? `a Map of the values ${printValues(draft)}` : printTensor(draft));
  return assemble(info, drafts.map(print), (parts) => `[${parts.join(", ")}]`, "null");
}

/** `ranges` replaces an input's usual range, by index. */
export function feedsFor(
  inputs: readonly TensorInfo[],
  options: FeedsOptions,
  ranges: readonly (Range | undefined)[] = [],
): Arbitrary<Record<string, Feed>> {
  const given = checkNames(
    options.inputs,
    inputs.map(({ name }) => name),
    "input",
  );
  const fixed = new Map([...given].filter(([, value]) => contentsOf(value)) as [string, Tensor][]);
  const drawn = inputs.filter(({ name }) => !fixed.has(name));
  const ownOf = ({ name }: TensorInfo): InputValueOptions =>
    checkOptions(given.get(name), [...VALUE_OPTIONS, "shape"], `The input ${show(name)}`);
  const patterns = drawn.map((info) => patternOf(info, ownOf(info), options, ranges[inputs.indexOf(info)]));
  const axes = inputs.map((info) => patterns[drawn.indexOf(info)]?.axes ?? []);
  const choices = choicesFor(inputs, axes, options);
  for (const info of inputs) pinDimensions(choices, info, (fixed.get(info.name) ?? ownOf(info)).shape);
  const draftsOf = ({ drafts }: Sample, info: TensorInfo) => drafts.filter(({ group }) => drawn[group] === info);
  return arbitraryOf<Sample, Record<string, Feed>>({
    generate: (random) => drawSample(random, patterns, choices),
    shrink: shrinkSample,
    build: (sample) =>
      Object.fromEntries(
        inputs.map((info) => [info.name, fixed.get(info.name) ?? buildFeed(info, draftsOf(sample, info))]),
      ),
    print: (sample) =>
      `{ ${drawn.map((info) => `${show(info.name)}: ${printFeed(info, draftsOf(sample, info))}`).join(", ")} }`,
  });
}

function checkInputs(model: unknown, what: string): readonly TensorInfo[] {
  const inputs = isRecord(model) ? model.inputs : undefined;
  if (!Array.isArray(inputs)) throw invalid(`${what} takes an open Interpreter, got ${show(model)}`);
  return inputs;
}

/**
 * Makes a fast-check arbitrary for feeds that fit a model. They shrink as `tensors` do. By default:
 *
 * - Floats go from −1 to 1. A quantised input gets float32, over all that it can hold.
 * - `uint8` and `int8` take every level. Other integers may be indices, and so are 0 or 1.
 * - A sequence has one to three tensors, and an optional input is sometimes null.
 * - A map's keys are "a", "b" and so on, or 0, 1 and so on.
 *
 * Axes with one name have one size, and an axis named `past + 1` follows `past`. Open axes with no name have one size
 * if they are at the same place in their shapes.
 *
 * @throws `INVALID_ARGUMENT` if an option names no input or axis of the model, or an input has no shape.
 * @throws `UNSUPPORTED` if fast-check is not installed, or an input takes only frames.
 * @example
 * ```ts
 * await fc.assert(
 *   fc.asyncProperty(feeds(model), async (inputs) => {
 *     assertClose(await model.run(inputs), await model.run(inputs));
 *   }),
 * );
 * ```
 */
export function feeds<F extends Record<string, Feed> = Record<string, Tensor>>(
  model: { readonly inputs: readonly TensorInfo[] },
  options?: FeedsOptions,
): Arbitrary<NoInfer<F>> {
  return feedsFor(checkInputs(model, "feeds"), checkOptions(options, FEEDS_OPTIONS, "feeds")) as Arbitrary<F>;
}
