// This checks what a service says, since a vendor that corrupts its worker can make that say anything.
import {
  AS_PLACED,
  COPIED,
  HELD,
  KEPT,
  MAP,
  MAX_RANK,
  PLACED,
  SLOT_DIMS,
  SLOT_KEPT,
  SLOT_LENGTH,
  SLOT_MODE,
  SLOT_RANK,
  SLOT_RESULT,
  SLOT_RESULT_SIZE,
  SLOT_SIZE,
  TABLE_HEADER,
  TENSOR,
  UNUSED,
} from "./abi.ts";

type Test = (value: unknown) => boolean;
type Fields = Readonly<Record<string, unknown>>;

/** The index is a tenon_dtype. Strings are packed. */
const ELEMENT_SIZES = [4, 8, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1, 0];

const isText: Test = (value) => typeof value === "string";
const isFlag: Test = (value) => typeof value === "boolean";
const isCount: Test = (value) => Number.isInteger(value) && (value as number) >= 0;
const isDtype: Test = (value) => isCount(value) && (value as number) < ELEMENT_SIZES.length;

function optional(test: Test): Test {
  return (value) => value === undefined || value === null || test(value);
}

function listOf(test: Test, most = Number.POSITIVE_INFINITY): Test {
  return (value) => Array.isArray(value) && value.length <= most && value.every(test);
}

function having(tests: Record<string, Test>): Test {
  return (value) => Object.entries(tests).every(([key, test]) => test((value as Fields | null | undefined)?.[key]));
}

/** This allows no other fields, for a record that is merged into another or told by its keys. */
function only(tests: Record<string, Test>): Test {
  return (value) =>
    having(tests)(value) && Object.keys(value as Fields).every((key) => key === "record" || Object.hasOwn(tests, key));
}

const isQuantization = having({ scale: Number.isFinite, zeroPoint: Number.isInteger });
const isPort = only({
  name: isText,
  kind: (kind) => isCount(kind) && (kind as number) >= TENSOR && (kind as number) <= MAP,
  dtype: isDtype,
  keyDtype: optional(isDtype),
  layout: optional(isText),
  shape: optional(listOf((dim) => dim === -1 || isCount(dim), MAX_RANK)),
  dimNames: optional(listOf(optional(isText), MAX_RANK)),
  quantization: optional(isQuantization),
  ...Object.fromEntries(["optional", "zeroCopy", "resizable"].map((key) => [key, optional(isFlag)])),
});
const isEntry = having({ key: isText, value: isText });
const isMore = only({
  batchSteps: optional(listOf(isCount)),
  property: optional(isEntry),
  hasDefault: optional(isFlag),
  isLoose: optional(isFlag),
  alias: optional(isText),
  channelQuantization: optional(having({ axis: isCount, channels: listOf(isQuantization) })),
});

/** These are the records as shim/core/report.c writes them. */
const OF_LIBRARY = new Map<unknown, Test>([
  ["library", having({ path: optional(isText) })],
  ["version", having({ version: optional(isText) })],
  ["device", having({ name: isText, accelerator: isText, id: isCount, type: isCount, cores: listOf(isCount) })],
]);
const OF_MODEL = new Map<unknown, Test>([
  ["graph", having({ name: isText })],
  ["input", isPort],
  ["output", isPort],
  ["more", isMore],
  ["stateful", only({})],
  ["fragile", only({})],
  ["metadata", isEntry],
  ["custom", isEntry],
]);

function checkEach(records: readonly unknown[], tests: ReadonlyMap<unknown, Test>): void {
  const bad = records.findIndex((entry) => !tests.get((entry as Fields | null)?.record)?.(entry));
  if (bad >= 0) throw new Error(`its record ${bad + 1} is malformed`);
}

export function checkWelcome([welcome]: readonly unknown[]): void {
  if (!having({ pid: isCount, capabilities: isCount })(welcome)) throw new Error("it is not a welcome");
}

export function checkLibraryRecords(records: readonly unknown[]): void {
  checkEach(records, OF_LIBRARY);
}

/** This returns, by graph, the size of each output's elements, or 0 for one that is packed. */
export function checkModelRecords(records: readonly unknown[]): number[][] {
  checkEach(records, OF_MODEL);
  const sizes: number[][] = [];
  let last: unknown;
  for (const { record, kind, dtype, optional } of records as Fields[]) {
    if (record === "metadata" || record === "custom") continue;
    if (record === "graph") sizes.push([]);
    if (sizes.length === 0 || (record === "more" && last === "graph")) throw new Error("its records are out of order");
    if (record === "output") sizes.at(-1)?.push(kind === TENSOR && !optional ? ELEMENT_SIZES[dtype as number] : 0);
    if (record === "graph" || record === "input" || record === "output") last = record;
  }
  if (sizes.length === 0) throw new Error("it has no graph");
  return sizes;
}

function isSoundResult(table: Float64Array, slot: number, elementSize: number): boolean {
  const result = table[slot + SLOT_RESULT];
  if (result === AS_PLACED) return table[slot + SLOT_MODE] === PLACED;
  const size = table[slot + SLOT_RESULT_SIZE];
  const isCopied = result === COPIED && size <= table[slot + SLOT_SIZE];
  if (!isCount(size) || !(table[slot + SLOT_KEPT] ? result === KEPT : result === HELD || isCopied)) return false;
  if (elementSize === 0) return true;
  const rank = table[slot + SLOT_RANK];
  let bytes = isCount(rank) && rank <= MAX_RANK ? elementSize : Number.NaN;
  for (let at = slot + SLOT_DIMS; bytes >= 0 && at < slot + SLOT_DIMS + rank; at++)
    bytes *= isCount(table[at]) ? table[at] : Number.NaN;
  return bytes === size;
}

/** After a run, each output's size must be that of its shape. */
export function checkResults(table: Float64Array, inputCount: number, elementSizes: readonly number[]): void {
  for (let index = 0; index < elementSizes.length; index++) {
    const slot = TABLE_HEADER + (inputCount + index) * SLOT_LENGTH;
    if (table[slot + SLOT_MODE] !== UNUSED && !isSoundResult(table, slot, elementSizes[index]))
      throw new Error(`the size and the shape of output ${index} disagree`);
  }
}
