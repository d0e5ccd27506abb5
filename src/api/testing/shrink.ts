// Smaller samples. fast-check's own arrays shrink an element at a time, which never ends for an image's worth.
import type { Scalar } from "../tensor/plain.ts";
import { countElements, sameDims } from "../tensor/shape.ts";
import { coordinatesOf, type Draft, dimsOf, notableIn, type Sample } from "./sample.ts";

/** For one failure. Each is a run of the user's model. */
const MOST_CANDIDATES = 2000;
/** The notable values are cleared in up to this many parts, and simplified singly once there are as few. */
const MOST_PARTS = 32;

/** Gives samples that are all simpler than its own. */
type Move = () => Iterable<Sample>;

function cropped(draft: Draft, dims: readonly number[], keepsEnd: boolean): Draft {
  if (sameDims(dims, draft.dims)) return draft;
  const offsets = dims.map((dim, axis) => (keepsEnd ? draft.dims[axis] - dim : 0));
  const valueAt = (_: unknown, index: number) =>
    draft.values[
      coordinatesOf(index, dims).reduce((flat, at, axis) => flat * draft.dims[axis] + at + offsets[axis], 0)
    ];
  return { ...draft, dims, values: Array.from({ length: countElements(dims) }, valueAt) };
}

function* smallerSizes(sample: Sample, name: string): Iterable<Sample> {
  const choices = sample.choices.get(name) as readonly number[];
  const place = choices.indexOf(sample.sizes.get(name) as number);
  for (let step = place; step > 0; step >>= 1) {
    const sizes = new Map(sample.sizes).set(name, choices[place - step]);
    for (const keepsEnd of [false, true])
      yield {
        ...sample,
        sizes,
        drafts: sample.drafts.map((each) => cropped(each, dimsOf(each.pattern, sizes), keepsEnd)),
      };
  }
}

function* fewerTensors(sample: Sample): Iterable<Sample> {
  for (const [at, { group, pattern }] of sample.drafts.entries()) {
    const count = sample.drafts.filter((other) => other.group === group).length;
    if (count > (pattern.count?.[0] ?? 1)) yield { ...sample, drafts: sample.drafts.toSpliced(at, 1) };
  }
}

function* fewerAxes(draft: Draft): Iterable<Draft> {
  const { pattern, dims } = draft;
  if (dims.length <= (pattern.leastRank ?? dims.length)) return;
  for (const axis of dims.keys()) {
    const rest = dims.toSpliced(axis, 1);
    if (countElements(rest) === draft.values.length)
      yield { ...draft, pattern: { ...pattern, axes: pattern.axes.toSpliced(axis, 1) }, dims: rest };
  }
}

/** Clears one of `parts` stretches of the notable values. */
function* cleared(draft: Draft, parts: number): Iterable<Draft> {
  const notable = notableIn(draft);
  if (parts >= 2 * notable.length) return;
  const length = Math.ceil(notable.length / parts);
  for (let start = 0; start < notable.length; start += length) {
    const values = [...draft.values];
    for (const at of notable.slice(start, start + length)) values[at] = draft.pattern.domain.simplest;
    yield { ...draft, values };
  }
}

/** Fewer different values: one in place of all, or all rounded. */
function* plainer(draft: Draft): Iterable<Draft> {
  const { simplest, rounded } = draft.pattern.domain;
  const distinct = new Set(notableIn(draft).map((at) => draft.values[at]));
  const changed = (change: (value: Scalar) => Scalar) =>
    draft.values.map((value) => (Object.is(value, simplest) ? value : change(value)));
  if (distinct.size > 1) {
    let [least] = distinct;
    let most = least;
    for (const value of distinct) {
      if (value < least) least = value;
      if (value > most) most = value;
    }
    for (const end of [most, least]) yield { ...draft, values: changed(() => end) };
  }
  for (const decimals of rounded ? [0, 1, 2] : []) {
    const values = changed((value) => rounded?.(value, decimals) ?? value);
    if (values.every((value, at) => Object.is(value, draft.values[at]))) return;
    yield { ...draft, values };
  }
}

/** Equal values change together. */
function* simplerValue(draft: Draft, which: number): Iterable<Draft> {
  const distinct = [...new Set(notableIn(draft).map((at) => draft.values[at]))];
  if (distinct.length > MOST_PARTS || which >= distinct.length) return;
  for (const other of draft.pattern.domain.simpler(distinct[which]))
    yield { ...draft, values: draft.values.map((value) => (value === distinct[which] ? other : value)) };
}

function movesOf(sample: Sample): Move[] {
  const onEach = (change: (draft: Draft) => Iterable<Draft>): Move[] =>
    sample.drafts.map(
      (draft, at) =>
        function* () {
          for (const changed of change(draft)) yield { ...sample, drafts: sample.drafts.with(at, changed) };
        },
    );
  const upTo = (length: number) => Array.from({ length }, (_, at) => at);
  return [
    () => fewerTensors(sample),
    ...[...sample.sizes.keys()].map((name) => () => smallerSizes(sample, name)),
    ...onEach(fewerAxes),
    ...upTo(Math.log2(MOST_PARTS) + 1).flatMap((power) => [
      ...onEach((draft) => cleared(draft, 2 ** power)),
      // Early as well, because a failure that needs many values would use up the candidates in clearing.
      ...(power === 2 ? onEach(plainer) : []),
    ]),
    ...upTo(MOST_PARTS).flatMap((which) => onEach((draft) => simplerValue(draft, which))),
  ];
}

/** It goes on from the move that last worked, and then tries each of the others again. */
export function* shrinkSample(sample: Sample): Iterable<Sample> {
  const moves = movesOf(sample);
  let { move, tried } = sample.progress ?? { move: 0, tried: 0 };
  for (let left = moves.length; left > 0; left--, move++) {
    for (const smaller of moves[(move %= moves.length)]()) {
      if (++tried > MOST_CANDIDATES) return;
      yield { ...smaller, progress: { move, tried } };
    }
  }
}
