// Writes BMP files.

/** `rows` are bytes, in the file's order. `table` is what follows the first 40 bytes of header: masks or a palette. */
export function bmp({
  depth,
  rows,
  table = [],
  header = 40,
  compression = 0,
  width = 3,
  height = rows.length,
  colours = 0,
}) {
  const head = Buffer.alloc(14 + Math.max(header, 40 + 4 * table.length));
  const body = rows.flatMap((row) => [...row, ...Array(-row.length & 3).fill(0)]);
  head.write("BM");
  const fields = [head.length + body.length, 0, head.length, header, width, height, 1 + (depth << 16), compression];
  for (const [at, value] of [...fields, body.length, 0, 0, colours, 0, ...table].entries())
    head.writeUInt32LE(value >>> 0, 2 + 4 * at);
  return Buffer.concat([head, Uint8Array.from(body)]);
}
