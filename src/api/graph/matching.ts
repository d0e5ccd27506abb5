// Pairs the tensors that one step gives with those that the next takes.

import { isRecord } from "../../base/check.ts";
import { invalid, show, showAll } from "../../base/error.ts";
import { textOf } from "../descriptions/items.ts";
import type { TensorContract } from "../descriptions/operation.ts";
import type { TensorDescription } from "../descriptions/tensor.ts";
import { tensors } from "../factory/tensors.ts";
import { asBytes, kindOf } from "../tensor/arrays.ts";
import { toNchw } from "../tensor/layout.ts";
import { showShape } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";

/** An engine, or an operation of one. */
export interface Party extends TensorContract {
  /** Names it in a message. */
  readonly label: string;
}

/** Makes a step's input of the values at its ports. Undefined skips the step. */
export type Wiring = (values: readonly unknown[]) => unknown;

interface Offer {
  readonly tensor: TensorDescription;
  readonly from: Party;
  readonly port: number;
  readonly index: number;
}

export const isData = (value: unknown): boolean =>
  contentsOf(value) !== undefined || kindOf(value) !== undefined || asBytes(value) !== undefined;

/** A step gives its tensors by name, in an array or, if it has only one, as that. */
export function pickTensor(value: unknown, all: readonly TensorDescription[], index: number): unknown {
  const { name } = all[index];
  if (name && isRecord(value) && Object.hasOwn(value, name) && !isData(value)) return value[name];
  if (all.length > 1) return Array.isArray(value) ? value[index] : undefined;
  return Array.isArray(value) && value.length === 1 && isData(value[0]) ? value[0] : value;
}

function shapesDiffer(given: TensorDescription, wanted: TensorDescription): boolean {
  if (!given.shape || !wanted.shape) return false;
  // A run converts between layouts that it knows.
  const isConverted = given.layout && wanted.layout && given.shape.length === 4 && wanted.shape.length === 4;
  const [a, b] = [given, wanted].map(({ shape = [], layout }) => (isConverted ? toNchw(shape, layout) : shape));
  return a.length !== b.length || a.some((dim, axis) => dim !== -1 && b[axis] !== -1 && dim !== b[axis]);
}

/** What each of the two has, where they first differ. */
function findDifference(given: TensorDescription, wanted: TensorDescription): [string, string] | undefined {
  if (given.type && wanted.type) {
    const registered = tensors.has(given.type) ? tensors.describe(given.type).compatibleTypes : undefined;
    if (![given.type, ...(given.compatibleTypes ?? []), ...(registered ?? [])].includes(wanted.type))
      return [`the type ${show(given.type)}`, show(wanted.type)];
  }
  if (given.dtype && wanted.dtype && given.dtype !== wanted.dtype) return [given.dtype, wanted.dtype];
  if (shapesDiffer(given, wanted)) return [`the shape ${showShape(given.shape ?? [])}`, showShape(wanted.shape ?? [])];
  for (const { name } of wanted.parameters ?? []) {
    // As in HiAI, 0 is not given.
    const [a = "0", b = "0"] = [given, wanted].map(({ parameters }) => textOf(parameters, name));
    if (a !== "0" && b !== "0" && a !== b) return [`${name} ${show(a)}`, show(b)];
  }
  return undefined;
}

function isIgnored({ name, type }: TensorDescription, ...parties: Party[]): boolean {
  return parties.some(({ ignoredTensors }) => ignoredTensors?.some((ignored) => ignored === name || ignored === type));
}

/** By name, and what is left in order. Undefined, or an error, if those differ in number. */
function pair(
  offers: readonly Offer[],
  to: Party,
  inputs: readonly TensorDescription[],
): (Offer | undefined)[] | undefined {
  const free = new Set(offers);
  const pairs = inputs.map(({ name }) => {
    const offer = name ? [...free].find(({ tensor }) => tensor.name === name) : undefined;
    if (offer) free.delete(offer);
    return offer;
  });
  const open = [...inputs.keys()].filter((at) => !pairs[at] && !isIgnored(inputs[at], to));
  const spare = [...free].filter(({ tensor, from }) => !isIgnored(tensor, from, to));
  if (open.length === 0 || open.length === spare.length)
    return pairs.map((offer, at) => offer ?? spare[open.indexOf(at)]);
  if (to.needVerify === false) return undefined;
  const [wanted, given] = [
    open.map((at) => inputs[at].name ?? at),
    spare.map(({ tensor, index }) => tensor.name ?? index),
  ];
  const givers = [...new Set(offers.map(({ from }) => from.label))].join(" and ") || "what comes before it";
  throw invalid(
    `Cannot match the inputs ${showAll(wanted)} of ${to.label} to the outputs ${showAll(given)} of ${givers}: give them the same names, or list the extra ones in ignoredTensors`,
  );
}

function verify({ tensor, from, index }: Offer, to: Party, input: TensorDescription, at: number): void {
  const isChecked = to.needVerify !== false && !isIgnored(input, to) && !isIgnored(tensor, from, to);
  const difference = isChecked ? findDifference(tensor, input) : undefined;
  if (!difference) return;
  throw invalid(
    `The output ${show(tensor.name ?? index)} of ${from.label} has ${difference[0]}, but the input ${show(input.name ?? at)} of ${to.label} takes ${difference[1]}`,
  );
}

/** Where nothing is known of what comes: it passes as it is, but a bare tensor gets the name of the only input. */
function passOn({ inputs }: Party): Wiring {
  const name = inputs?.length === 1 ? inputs[0].name : undefined;
  return (values) => {
    if (inputs?.length && values.includes(undefined)) return undefined;
    return values.length > 1 ? values : name && isData(values[0]) ? { [name]: values[0] } : values[0];
  };
}

/** `givers` is by port. It throws if their tensors do not suit those of `to`. */
export function wire(givers: readonly (Party | undefined)[], to: Party): Wiring {
  const { inputs } = to;
  if (!inputs?.length || !givers.every((from) => from?.outputs?.length)) return passOn(to);
  const offers = (givers as Party[]).flatMap((from, port) =>
    (from.outputs ?? []).map((tensor, index): Offer => ({ tensor, from, port, index })),
  );
  const pairs = pair(offers, to, inputs);
  if (!pairs) return passOn(to);
  for (const [at, offer] of pairs.entries()) if (offer) verify(offer, to, inputs[at], at);
  const hasNames = inputs.every(({ name }) => name);
  return (values) => {
    if (pairs.some((offer) => offer && values[offer.port] === undefined)) return undefined;
    const picked = pairs.map((offer) => offer && pickTensor(values[offer.port], offer.from.outputs ?? [], offer.index));
    if (!hasNames) return picked;
    return Object.fromEntries(inputs.flatMap(({ name }, at) => (pairs[at] ? [[name, picked[at]]] : [])));
  };
}
