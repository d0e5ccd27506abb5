// Writes zip archives.
import { crc32, deflateRawSync } from "node:zlib";

/** Little-endian numbers, each after its size in bytes. */
function fields(...pairs) {
  return Buffer.from(
    pairs.flatMap(([size, value]) => Array.from({ length: size }, (_, at) => Math.floor(value / 256 ** at) % 256)),
  );
}

/** Offsets count from `start`. `claims` has a `flags`, `method`, `checksum` or `size` to write in place of the true one. */
export function zip(entries, { isDeflated = false, start = 0, comment = "", claims = {} } = {}) {
  const [files, directory] = [[], []];
  let offset = start;
  for (const [text, content] of Object.entries(entries)) {
    const [name, plain] = [Buffer.from(text), Buffer.from(content)];
    const data = isDeflated ? deflateRawSync(plain) : plain;
    const { flags = 0, method = isDeflated ? 8 : 0, checksum = crc32(plain), size = plain.length } = claims;
    const common = Buffer.concat([
      fields([2, 20], [2, flags], [2, method], [4, 0], [4, checksum]),
      fields([4, data.length], [4, size], [2, name.length], [2, 0]),
    ]);
    files.push(Buffer.concat([Buffer.from("PK\x03\x04"), common, name, data]));
    directory.push(Buffer.from("PK\x01\x02\x14\0"), common, fields([10, 0], [4, offset]), name);
    offset += files.at(-1).length;
  }
  const listed = Buffer.concat(directory);
  const end = fields(
    [4, 0],
    [2, files.length],
    [2, files.length],
    [4, listed.length],
    [4, offset],
    [2, comment.length],
  );
  return Buffer.concat([...files, listed, Buffer.from("PK\x05\x06"), end, Buffer.from(comment)]);
}
