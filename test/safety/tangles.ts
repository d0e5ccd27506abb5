// FlatBuffers that list one table or one vector many times, so that a small file takes long to walk.
import { Builder } from "flatbuffers";

/** `build` gets makers of a table from `{ field: offset }`, and of vectors of offsets and of int32s. */
function flatBuffer(build, identifier) {
  const builder = new Builder();
  const vectorOf = (add) => (count, value) => {
    builder.startVector(4, count, 4);
    for (let at = 0; at < count; at++) add(value);
    return builder.endVector();
  };
  function table(offsets, bytes = {}) {
    builder.startObject(8);
    for (const [field, offset] of Object.entries(offsets)) builder.addFieldOffset(Number(field), offset, 0);
    for (const [field, value] of Object.entries(bytes)) builder.addFieldInt8(Number(field), value, 0);
    return builder.endObject();
  }
  const makers = {
    table,
    text: (text) => builder.createString(text),
    list: vectorOf((offset) => builder.addOffset(offset)),
    ints: vectorOf((value) => builder.addInt32(value)),
  };
  builder.finish(build(makers), identifier);
  return Buffer.from(builder.asUint8Array());
}

/** Each signature is the same subgraph, each of whose operators is the same ADD. */
export const tangledTflite = ({ signatures = 0, operators = 0, operands = 1, inputs = 1 }) =>
  flatBuffer(({ table, list, ints }) => {
    const graph = table({
      0: list(1, table({})),
      1: ints(inputs, 0),
      3: list(operators, table({ 1: ints(operands, 0) })),
    });
    return table({ 1: list(1, table({})), 2: list(1, graph), 7: list(signatures, table({})) });
  }, "TFL3");

/** Each operator is the same input. */
export const tangledMnn = ({ operators, rank = 1, name = "x" }) =>
  flatBuffer(({ table, text, list, ints }) => {
    const input = table({ 2: table({ 0: ints(rank, 1) }), 4: ints(1, 0) }, { 1: 21 });
    return table({ 3: list(operators, input), 7: list(1, text(name)) });
  });

/** Each block is the same, as is each of its operators and each of their attributes. */
export function tangledPaddleLite({ count }) {
  const program = flatBuffer(({ table, text, list }) => {
    const operator = table({ 0: text("relu"), 3: list(count, table({})) });
    return table({ 0: list(count, table({ 3: list(count, operator) })) });
  });
  const head = Buffer.alloc(26);
  head.writeUInt16LE(1);
  head.writeUInt32LE(program.length, 18);
  return Buffer.concat([head, program, flatBuffer(({ table }) => table({}))]);
}
