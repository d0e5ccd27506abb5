// Ascend's binary block of dynamic parameters: a header, and a record for each item. It is little-endian.
import { invalid, TenonError } from "../../base/error.ts";
import { bitsToHalf, halfToBits } from "../tensor/half.ts";
import { checkChipFeatures, isPadded, isResized } from "./chip.ts";
import { cscOf } from "./colour.ts";
import { FORMATS, swapsOf } from "./frame-format.ts";
import type { AippItem, AippOptions, FrameFormat } from "./options.ts";
import type { Item, Stages } from "./stages.ts";

const [HEADER_BYTES, RECORD_BYTES] = [64, 96];
/** The byte that counts the items. */
export const RECORD_COUNT_AT = 4;
const CODES: Partial<Record<FrameFormat, number>> = { YUV420SP_U8: 1, XRGB8888_U8: 2, RGB888_U8: 5, YUV400_U8: 10 };

type Field = readonly [offset: number, type: "Uint8" | "Int16" | "Uint16" | "Int32", count: number];

const SIZES = { Uint8: 1, Int16: 2, Uint16: 2, Int32: 4 };
const HEADER = {
  switches: [0, "Uint8", 5],
  size: [8, "Int32", 2],
  matrix: [16, "Int16", 9],
  outputBias: [40, "Uint8", 3],
  inputBias: [43, "Uint8", 3],
} as const;
const RECORD = {
  switches: [0, "Uint8", 4],
  crop: [8, "Int32", 4],
  resize: [24, "Int32", 4],
  padding: [40, "Int32", 4],
  mean: [56, "Int16", 4],
  min: [64, "Uint16", 4],
  varReci: [72, "Uint16", 4],
} as const;

export function parameterBytes(itemCount: number): number {
  return HEADER_BYTES + itemCount * RECORD_BYTES;
}

type Fields = Readonly<Record<string, Field>>;
type Values<F> = Record<keyof F, readonly number[]>;

function write<F extends Fields>(view: DataView, start: number, fields: F, values: Partial<Values<F>>): void {
  for (const [name, [offset, type]] of Object.entries(fields))
    for (const [at, value] of (values[name] ?? []).entries())
      view[`set${type}`](start + offset + at * SIZES[type], value, true);
}

function read<F extends Fields>(view: DataView, start: number, fields: F): Values<F> {
  const entries = Object.entries(fields).map(([name, [offset, type, length]]) => [
    name,
    Array.from({ length }, (_, at) => view[`get${type}`](start + offset + at * SIZES[type], true)),
  ]);
  return Object.fromEntries(entries);
}

function unsupported(what: string): TenonError {
  return new TenonError("UNSUPPORTED", what);
}

function recordOf(item: Item, { frame }: Stages): Values<typeof RECORD> {
  const { x, y, mean, min, varReci, padding } = item;
  if (isPadded(item) && padding[0] !== 0) throw unsupported(`A parameter block can only pad with 0, not ${padding[0]}`);
  if (mean.some((value) => value < -32768 || value > 32767))
    throw unsupported("A parameter block's mean has only 16 bits");
  const toBits = (value: number) => halfToBits("float16", Math.min(Math.max(value, -65504), 65504));
  const isCropped = x.length !== frame.width || y.length !== frame.height;
  return {
    switches: [isCropped, isResized(item), isPadded(item)].map(Number),
    crop: isCropped ? [x.start, y.start, x.length, y.length] : [],
    resize: isResized(item) ? [x.length, y.length, x.resized, y.resized] : [],
    padding: [y.before, y.after, x.before, x.after],
    mean,
    min: min.map(toBits),
    varReci: varReci.map(toBits),
  };
}

export function writeParameters(options: AippOptions, stages: Stages): Uint8Array {
  checkChipFeatures(options, stages);
  const { frame, items } = stages;
  const view = new DataView(new ArrayBuffer(parameterBytes(items.length)));
  const [csc, { rbUv, ax }] = [cscOf(options), swapsOf(options)];
  const code = CODES[FORMATS[options.format as FrameFormat].chip as FrameFormat];
  write(view, 0, HEADER, {
    switches: [code, !!csc, rbUv, ax, items.length].map(Number),
    size: [frame.width, frame.height],
    ...csc,
  });
  for (const [index, item] of items.entries())
    write(view, HEADER_BYTES + RECORD_BYTES * index, RECORD, recordOf(item, stages));
  return new Uint8Array(view.buffer);
}

function itemOf(record: Values<typeof RECORD>, frameSize: readonly number[], index: number): AippItem {
  const [crops, resizes, pads, turns] = record.switches;
  if (turns) throw unsupported(`Item ${index} of the parameter block is rotated, which Tenon cannot do`);
  if (pads > 1)
    throw unsupported(`Item ${index} of the parameter block has padding mode ${pads}; only a constant, 1, can be done`);
  const [x, y, width, height] = crops ? record.crop : [0, 0, ...frameSize];
  if (x < 0 || y < 0 || width < 1 || height < 1 || x + width > frameSize[0] || y + height > frameSize[1])
    throw invalid(
      `Item ${index} of the parameter block has ${width}×${height} pixels at ${x}, ${y}, which are not inside a frame of ${frameSize.join("×")}`,
    );
  const [fromWidth, fromHeight, toWidth, toHeight] = record.resize;
  if (resizes && (fromWidth !== width || fromHeight !== height))
    throw invalid(
      `Item ${index} of the parameter block resizes ${fromWidth}×${fromHeight} pixels, but has ${width}×${height}`,
    );
  const [top, bottom, left, right] = record.padding;
  const fromBits = (bits: number) => bitsToHalf("float16", bits);
  return {
    crop: crops ? { x, y, width, height } : undefined,
    resize: resizes ? { width: toWidth, height: toHeight } : undefined,
    padding: pads ? { top, bottom, left, right } : undefined,
    mean: record.mean,
    min: record.min.map(fromBits),
    varReci: record.varReci.map(fromBits),
  };
}

export function readParameters(bytes: Uint8Array): AippOptions {
  const count = bytes[RECORD_COUNT_AT] || 1;
  const wanted = parameterBytes(count);
  if (bytes.length !== wanted)
    throw invalid(
      `A parameter block for ${count} item${count > 1 ? "s" : ""} has ${wanted} bytes, got ${bytes.length}`,
    );
  if (bytes[RECORD_COUNT_AT] < 1 || bytes[RECORD_COUNT_AT] > 127)
    throw invalid(`A parameter block has 1 to 127 items, got ${bytes[RECORD_COUNT_AT]}`);
  const view = new DataView(bytes.slice().buffer);
  const { switches, size, ...csc } = read(view, 0, HEADER);
  const format = (Object.keys(CODES) as FrameFormat[]).find((name) => CODES[name] === switches[0]);
  if (!format)
    throw unsupported(
      `The parameter block has the format code ${switches[0]}; Tenon reads ${Object.values(CODES).join(", ")}`,
    );
  const items = Array.from({ length: count }, (_, index) =>
    itemOf(read(view, HEADER_BYTES + RECORD_BYTES * index, RECORD), size, index),
  );
  return {
    format,
    width: size[0],
    height: size[1],
    csc: switches[1] ? csc : undefined,
    swapRbUv: switches[2] !== 0,
    swapAx: switches[3] !== 0,
    ...(count > 1 ? { items } : items[0]),
  };
}
