// Reads the config's `state`: which output feeds which input, and what shape such an input has at first.
import { invalid, show, showAll } from "../../../base/error.ts";
import { fromNchw, toNchw } from "../../tensor/layout.ts";
import { type Dims, showShape } from "../../tensor/shape.ts";
import type { Config } from "../config.ts";
import type { Port, Ports } from "../ports.ts";

export type Pair = readonly [input: Port, output: Port];

/** A transformer's `hidden_states` are not among these, since they pass from layer to layer. */
const STATE_NAME = /^[hc]_?\d*$|^(?!.*hidden_states)(.*[_.])?(states?|cache[sd]?)(?![a-z])/;

function usualOutputNames(input: string): string[] {
  if (/^past(?![a-z])/.test(input))
    return [/^past/, /^past(_key_values?)?/].map((past) => input.replace(past, "present"));
  const stem = input.replace(/^(in|input|prev)_|_(in|input|prev)$/, "");
  if (!STATE_NAME.test(stem)) return [];
  const marked = ["new", "next", "out", "output"].flatMap((mark) => [`${mark}_${stem}`, `${stem}_${mark}`]);
  return [`${stem}N`, `${stem.replace(/^([hc]_?)0$/, "$1")}n`, ...marked];
}

function pairByName(inputs: Ports, outputs: Ports): Pair[] {
  const pairs = inputs.main.flatMap((input): Pair[] => {
    const found = [...new Set(usualOutputNames(input.name).flatMap((name) => outputs.find(name) ?? []))];
    if (found.length < 2) return found.map((output) => [input, output]);
    throw invalid(`${input.label} could be fed by any of ${showAll(found.map(({ name }) => name))}; name one in state`);
  });
  if (pairs.length > 0) return pairs;
  throw invalid(
    `state is "auto", but no input (${inputs.showNames()}) and output (${outputs.showNames()}) have the usual names of a pair; name them, as in state: { input: "output" }`,
  );
}

const scalesOf = ({ info }: Port) => JSON.stringify([info.quantization, info.channelQuantization]);

const isReordered = ([input, output]: Pair) => input.info.shape?.length === 4 && input.differsFrom(output.layout);

/** Says whether the output's bytes mean the same to the input. */
export const isStoredAlike = (pair: Pair): boolean =>
  pair[0].dtype === pair[1].dtype && scalesOf(pair[0]) === scalesOf(pair[1]) && !isReordered(pair);

/** The result is the output's shape in the input's layout. */
function givenShape(pair: Pair): Dims | undefined {
  const [{ layout = "NCHW" }, output] = pair;
  const { shape } = output.info;
  return shape?.length === 4 && isReordered(pair) ? fromNchw(toNchw(shape, output.layout), layout) : shape;
}

const realTypeOf = ({ dtype, isQuantized }: Port) => (isQuantized ? "float32" : dtype);

function findMismatch(pair: Pair): string | undefined {
  const [input, output] = pair;
  const [taken, given] = [input.info.shape, givenShape(pair)];
  if (input.packed || output.packed || input.sendsFrames) return "a state must be a plain tensor of numbers";
  if (realTypeOf(input) !== realTypeOf(output)) return `it is ${output.dtype}, and the input is ${input.dtype}`;
  if (!taken) return "the file gives the input no shape to start with; declare one in a Model";
  const differs = (dim: number, axis: number) => dim !== taken[axis] && dim !== -1 && taken[axis] !== -1;
  if (given && (given.length !== taken.length || given.some(differs)))
    return `it has the shape ${showShape(given)}, and the input ${showShape(taken)}`;
  return undefined;
}

/** Gives each input that the option names, with the output that feeds it, or throws. */
export function findPairs(option: Config["state"] = {}, inputs: Ports, outputs: Ports): Pair[] {
  const pairs =
    option === "auto"
      ? pairByName(inputs, outputs)
      : Object.entries(option).map(([input, output]): Pair => [inputs.get(input), outputs.get(output)]);
  const seen = new Set<Port>();
  for (const pair of pairs) {
    const repeated = pair.find((port) => seen.has(port));
    if (repeated) throw invalid(`${repeated.label} is in two pairs of state`);
    const mismatch = findMismatch(pair);
    if (mismatch) throw invalid(`${pair[1].label} cannot be the state of ${show(pair[0].name)}: ${mismatch}`);
    for (const port of pair) seen.add(port);
  }
  return pairs;
}

/** An axis of a fresh state has a size, or one that nothing tells, or it follows an axis of an input that is fed. */
export type FirstSize = number | "unknown" | { readonly port: Port; readonly axis: number };

const isLength = (name = "") => /seq|past|len|time/i.test(name);

/** The result is by axis. An axis that grows starts empty. */
export function findFirstSizes([input, output]: Pair, fed: readonly Port[]): FirstSize[] {
  const { shape, dimNames: names = [] } = input.info;
  const batchAxis = input.storedShape?.findIndex((dim, axis) => dim === -1 && !isLength(names[axis]));
  const batched = fed.find(({ storedShape, info }) => storedShape?.[0] === -1 && !isLength(info.dimNames?.[0]));
  const hasLength = shape?.some((dim, axis) => dim === -1 && isLength(names[axis]));
  return (shape as Dims).map((dim, axis) => {
    const name = names[axis];
    if (dim !== -1 || isLength(name)) return Math.max(dim, 0);
    for (const port of name ? fed : []) {
      const shared = port.info.dimNames?.indexOf(name) ?? -1;
      if (shared >= 0) return { port, axis: shared };
    }
    if (axis === batchAxis && batched) return { port: batched, axis: 0 };
    if (axis === batchAxis && /batch/i.test(`${name} ${output.info.dimNames?.[axis]}`)) return 1;
    const given = givenShape([input, output])?.[axis] ?? -1;
    if (given !== -1) return given;
    return hasLength ? "unknown" : 0;
  });
}
