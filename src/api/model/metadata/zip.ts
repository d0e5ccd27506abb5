// Reads the zip archive that is at the end of a file.
import { zlib } from "../../../base/builtins.ts";
import { codeOf } from "../../../base/error.ts";
import type { ReadAt } from "../../../base/pieces.ts";
import { step, type Task } from "../../../base/task.ts";
import { checkPartSize } from "./statement.ts";

export interface ZipEntry {
  readonly isEncrypted: boolean;
  readonly method: number;
  readonly checksum: number;
  readonly packedSize: number;
  readonly size: number;
  /** Its own header is at this place in the file. */
  readonly offset: number;
}

const [END, DIRECTORY_ENTRY, FILE_HEADER] = ["PK\x05\x06", "PK\x01\x02", "PK\x03\x04"];
const [END_BYTES, ENTRY_BYTES, HEADER_BYTES, LONGEST_COMMENT] = [22, 46, 30, 0xffff];
const [STORED, DEFLATED] = [0, 8];
const MOST_ENTRIES = 10_000;

function readExactly(read: ReadAt, offset: number, length: number): Buffer {
  const bytes = offset >= 0 ? read(offset, length) : undefined;
  if (bytes?.length !== length) throw new Error("it is damaged: an offset leads outside the file");
  return Buffer.from(bytes.buffer, bytes.byteOffset, length);
}

/** Gives the entries by name, and none for a file that ends in no archive. Of two with one name, the later counts. */
export function listZip(read: ReadAt, size: number): Map<string, ZipEntry> {
  const entries = new Map<string, ZipEntry>();
  const tailAt = Math.max(size - END_BYTES - LONGEST_COMMENT, 0);
  const tail = readExactly(read, tailAt, size - tailAt);
  const end = tail.lastIndexOf(END, -END_BYTES);
  // Weights can have those four bytes by chance, but a real record's comment reaches just to the file's end.
  if (end < 0 || tail.length < END_BYTES || end + END_BYTES + tail.readUInt16LE(end + 20) !== tail.length)
    return entries;
  const [count, length] = [tail.readUInt16LE(end + 10), tail.readUInt32LE(end + 12)];
  if (count > MOST_ENTRIES) throw new Error(`it has more than ${MOST_ENTRIES} files`);
  checkPartSize(length);
  const directory = readExactly(read, tailAt + end - length, length);
  // Offsets count from the file's start, or from the archive's if that was made apart and then appended.
  const origin = tailAt + end - length - tail.readUInt32LE(end + 16);
  for (let index = 0, at = 0; index < count; index++) {
    if (at + ENTRY_BYTES > length || directory.toString("latin1", at, at + 4) !== DIRECTORY_ENTRY)
      throw new Error("its list of files is damaged");
    const nameEnd = at + ENTRY_BYTES + directory.readUInt16LE(at + 28);
    entries.set(directory.toString("utf8", at + ENTRY_BYTES, nameEnd), {
      isEncrypted: (directory[at + 8] & 1) === 1,
      method: directory.readUInt16LE(at + 10),
      checksum: directory.readUInt32LE(at + 16),
      packedSize: directory.readUInt32LE(at + 20),
      size: directory.readUInt32LE(at + 24),
      offset: origin + directory.readUInt32LE(at + 42),
    });
    at = nameEnd + directory.readUInt16LE(at + 30) + directory.readUInt16LE(at + 32);
  }
  return entries;
}

function* inflate(packed: Uint8Array, size: number): Task<Uint8Array> {
  const options = { maxOutputLength: Math.max(size, 1) };
  try {
    return yield* step(
      () => zlib().inflateRawSync(packed, options),
      () =>
        new Promise((resolve, reject) =>
          zlib().inflateRaw(packed, options, (error, bytes) => (error ? reject(error) : resolve(bytes))),
        ),
    );
  } catch (error) {
    const isTooLong = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
    throw new Error(`it is damaged: ${isTooLong ? `it unpacks to more than its ${size} bytes` : "it does not unpack"}`);
  }
}

export function* unzip(read: ReadAt, entry: ZipEntry): Task<Uint8Array> {
  const { isEncrypted, method, checksum, packedSize, size, offset } = entry;
  if (isEncrypted) throw new Error("it has a password");
  if (method !== STORED && method !== DEFLATED) throw new Error(`it is compressed by method ${method}, not deflated`);
  checkPartSize(Math.max(size, packedSize));
  const header = readExactly(read, offset, HEADER_BYTES);
  if (header.toString("latin1", 0, 4) !== FILE_HEADER) throw new Error("its header is damaged");
  const packed = readExactly(
    read,
    offset + HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28),
    packedSize,
  );
  const bytes = method === STORED ? packed : yield* inflate(packed, size);
  if (bytes.length !== size || zlib().crc32(bytes) !== checksum)
    throw new Error("it is damaged: its checksum is wrong");
  return bytes;
}
