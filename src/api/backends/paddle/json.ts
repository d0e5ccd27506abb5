// Reads the inputs, outputs and weights of a Paddle 3 program. Paddle calls every one of its ports float32.
import { damaged, isChannelsLast, type PaddleProgram, type PaddleStep, type PaddleVariable } from "./program.ts";

/** The file's objects have a tag under "#" and their contents under letters. */
type Node = { readonly [key: string]: unknown };

const TYPES = new Map(
  Object.entries({
    bool: "bool",
    i8: "int8",
    i16: "int16",
    i32: "int32",
    i64: "int64",
    ui8: "uint8",
    f16: "float16",
    bf16: "bfloat16",
    f32: "float32",
    f64: "float64",
    c64: "complex64",
    c128: "complex128",
    dtensor_array: "tensor array",
    vec: "list of tensors",
  }),
);

const nodeOf = (value: unknown): Node => (typeof value === "object" && value !== null ? (value as Node) : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A tag is its dialect, a dot and a name. */
function tagOf(node: unknown): string {
  const tag = nodeOf(node)["#"];
  return typeof tag === "string" ? tag.slice(tag.indexOf(".") + 1) : "";
}

const LAYOUT_ATTRIBUTES = ["data_format", "data_layout"];
const DIALECTS = ["builtin", "pd_op", "cf", "custom_op"];

/** The file numbers the dialects. */
function fullNameOf(operator: Node): string {
  const tag = operator["#"];
  if (typeof tag !== "string" || tag.includes("\0")) throw damaged();
  return tag.replace(/^\d(?=\.)/, (id) => DIALECTS[Number(id)] ?? id);
}

function attributeOf(operator: Node, name: string): unknown {
  return nodeOf(nodeOf(listOf(operator.A).find((attribute) => nodeOf(attribute).N === name)).AT).D;
}

function idOf(value: unknown): string {
  const id = nodeOf(value)["%"];
  return typeof id === "number" ? String(id) : "";
}

function stepOf(operator: Node): PaddleStep {
  return { type: tagOf(operator), reads: listOf(operator.I).map(idOf), gives: listOf(operator.O).map(idOf) };
}

function describe(name: unknown, result: unknown): PaddleVariable {
  const whole = nodeOf(nodeOf(result).TT);
  const isDense = tagOf(whole) === "t_dtensor";
  const [element, dims, , lod] = isDense ? listOf(whole.D) : [whole];
  const type = tagOf(element).replace(/^t_/, "");
  if (typeof name !== "string" || name.includes("\0") || !/^\w+$/.test(type)) throw damaged();
  return {
    name,
    id: idOf(result),
    type: TYPES.get(type) ?? type,
    dims: listOf(dims).map((dim) => (Number.isSafeInteger(dim) ? Math.max(dim as number, -1) : -1)),
    hasLod: listOf(lod).length > 0,
  };
}

function parse(bytes: Uint8Array): Node {
  try {
    return nodeOf(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw damaged();
  }
}

/** Of a program, or of an operator that holds others, such as a branch or a loop. */
function operatorsIn(holder: unknown): Node[] {
  const blocks = listOf(nodeOf(holder).regions).flatMap((region) => listOf(nodeOf(region).blocks));
  return blocks.flatMap((block) => listOf(nodeOf(block).ops).map(nodeOf));
}

function atAnyDepth(operators: Node[]): Node[] {
  const levels = [];
  for (let level = operators; level.length > 0; level = level.flatMap(operatorsIn)) levels.push(level);
  return levels.flat();
}

/** The id of the value that an operator whose name ends in "_" changes in place. */
const targetOf = (operator: Node) => idOf(listOf(operator.I)[tagOf(operator) === "assign_out_" ? 1 : 0]);

export function readPaddleJson(bytes: Uint8Array): PaddleProgram {
  const operators = operatorsIn(parse(bytes).program);
  const all = atAnyDepth(operators);
  const tagged = (...tags: string[]) => operators.filter((operator) => tags.includes(tagOf(operator)));
  const portOf = (operator: Node) => describe(attributeOf(operator, "name"), listOf(operator.O)[0]);
  const columnOf = (operator: Node) => {
    const column = attributeOf(operator, "col");
    if (!Number.isInteger(column) || (column as number) < 0) throw damaged();
    return column as number;
  };
  const fetches = tagged("fetch").map((operator) => ({ operator, column: columnOf(operator) }));
  if (fetches.length === 0) throw damaged();
  // A parameter's attributes are in a list, and the first of its others says whether it is saved.
  const parameters = tagged("p").filter((operator) => listOf(operator.OA)[0] !== 0);
  const weightOf = (operator: Node) => describe(listOf(operator.A)[3], operator.O);
  const overwritten = new Set(all.filter((operator) => tagOf(operator).endsWith("_")).map(targetOf));
  return {
    inputs: tagged("data", "feed").map(portOf),
    outputs: fetches.sort((a, b) => a.column - b.column).map(({ operator }) => portOf(operator)),
    weights: parameters.map(weightOf),
    state: parameters.filter((operator) => overwritten.has(idOf(operator.O))).map(weightOf),
    steps: operators.map(stepOf),
    operators: new Set(all.filter((operator) => tagOf(operator) !== "p").map(fullNameOf)),
    hasChannelsLast: all.some((operator) =>
      LAYOUT_ATTRIBUTES.some((name) => isChannelsLast(attributeOf(operator, name))),
    ),
  };
}
