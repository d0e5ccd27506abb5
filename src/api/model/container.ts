// The file that `tenon encrypt` writes. No release may change this layout of version 1. Numbers are little-endian.
//
//   Offset  Bytes  Field
//        0      8  "TENONENC"
//        8      4  The version
//       12     16  A random salt
//       28     12  A random nonce
//       40     16  The key check, which tells a wrong key from damage
//       56      8  The payload's length
//       64      8  The start of the SHA-256 of all before it
//       72         The payload, in AES-256-GCM with those 72 bytes as its associated data
//              16  The tag
//
// scrypt (N = 32,768, r = 8, p = 1) makes 48 bytes from the key and the salt: the AES key, and then the key check.
// The payload is a 4-byte length, that much JSON, and the files end to end. The JSON is a list of `Entry`.

import { crypto } from "../../base/builtins.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { step, type Task } from "../../base/task.ts";
import { decodeText } from "../../base/text.ts";
import { bytesOf, kindOf } from "../tensor/arrays.ts";
import { isEncrypted, MAGIC, type ModelKey } from "./encryption.ts";
import type { ModelParts } from "./model.ts";
import { checkFileSize, inMemory, readPieces, type Source } from "./source.ts";

export const VERSION = 1;
/** Where each field of the header starts. The first two and the checksum stay there in every version. */
export const AT = { version: 8, salt: 12, nonce: 28, keyCheck: 40, length: 56, checksum: 64, payload: 72 } as const;
export const TAG_BYTES = 16;
const KEY_BYTES = 32;
export const LONGEST_KEY = 4096;
const SCRYPT = { N: 2 ** 15, r: 8, p: 1, maxmem: 64 * 1024 * 1024 };

/** One of the files in a container. Those that the model refers to have the name that it uses. */
export interface Entry {
  readonly role: "model" | "weights" | "external";
  readonly name: string;
  readonly size: number;
}

/** Text is the same key however an editor saved it. */
function keyBytes(key: ModelKey): Uint8Array {
  const text = typeof key === "string" ? key.replace(/^\ufeff/, "") : decodeText(key);
  if (typeof key !== "string" && text.includes("\ufffd")) return Uint8Array.from(key);
  let end = text.length;
  while (end > 0 && " \t\r\n".includes(text[end - 1])) end--;
  return new TextEncoder().encode(text.slice(0, end || undefined).normalize("NFC"));
}

/** A key, kept out of sight, with what was last derived from it. */
export class Secret {
  readonly #bytes: Uint8Array;
  #last: { readonly salt: string; readonly derived: Uint8Array } | undefined;

  constructor(given: unknown, what: string) {
    if (typeof given !== "string" && kindOf(given) !== "Uint8Array")
      throw invalid(`${what} must be a string or a Uint8Array, got a value of type ${typeof given}`);
    const key = typeof given === "string" ? given : bytesOf(given as Uint8Array);
    if (key.length === 0 || key.length > LONGEST_KEY)
      throw invalid(`${what} must have 1 to ${LONGEST_KEY} characters or bytes, got ${key.length}`);
    this.#bytes = keyBytes(key);
  }

  *derive(salt: Uint8Array): Task<{ key: Uint8Array; check: Uint8Array }> {
    const size = KEY_BYTES + AT.length - AT.keyCheck;
    if (this.#last?.salt !== salt.join()) {
      const derived = yield* step<Uint8Array>(
        () => crypto().scryptSync(this.#bytes, salt, size, SCRYPT),
        () =>
          new Promise((resolve, reject) =>
            crypto().scrypt(this.#bytes, salt, size, SCRYPT, (error, bytes) =>
              error ? reject(error) : resolve(bytes),
            ),
          ),
      );
      this.#last = { salt: salt.join(), derived };
    }
    return { key: this.#last.derived.subarray(0, KEY_BYTES), check: this.#last.derived.subarray(KEY_BYTES) };
  }
}

/** Tells a damaged header from a wrong key. The cipher's tag is what protects it. */
export function checksumOf(header: Uint8Array): Uint8Array {
  const digest = crypto().createHash("sha256").update(header.subarray(0, AT.checksum)).digest();
  return digest.subarray(0, AT.payload - AT.checksum);
}

function damaged({ label }: Source, how: string): TenonError {
  return new TenonError("INVALID_MODEL", `Cannot decrypt ${label}: the file is damaged or was changed; ${how}`);
}

function readHeader(source: Source): Buffer {
  const header = Buffer.from(source.head.subarray(0, AT.payload));
  if (header.length < AT.payload || !header.subarray(AT.checksum).equals(checksumOf(header)))
    throw damaged(source, "its header does not match its checksum");
  const version = header.readUInt32LE(AT.version);
  if (version !== VERSION)
    throw new TenonError(
      "UNSUPPORTED",
      `Cannot decrypt ${source.label}: it is in version ${version} of the format, which needs a newer Tenon`,
    );
  const size = header.readBigUInt64LE(AT.length) + BigInt(AT.payload + TAG_BYTES);
  if (size !== BigInt(source.size)) throw damaged(source, `it has ${source.size} bytes, and should have ${size}`);
  checkFileSize(source.size, source.label, "No container is that large");
  return header;
}

/** Nothing is returned until the whole of it has proved genuine. */
function* decryptPayload(source: Source, secret: Secret): Task<Uint8Array[]> {
  const header = readHeader(source);
  const { key, check } = yield* secret.derive(header.subarray(AT.salt, AT.nonce));
  if (!header.subarray(AT.keyCheck, AT.length).equals(check))
    throw new TenonError("INVALID_KEY", `Cannot decrypt ${source.label}: the key is wrong`);
  const cipher = crypto().createDecipheriv("aes-256-gcm", key, header.subarray(AT.nonce, AT.keyCheck)).setAAD(header);
  const pieces: Uint8Array[] = [];
  const tag: number[] = [];
  yield* readPieces(source, (piece, offset) => {
    const [start, end] = [AT.payload, source.size - TAG_BYTES].map((at) => Math.max(at - offset, 0));
    if (start < Math.min(end, piece.length)) pieces.push(cipher.update(piece.subarray(start, end)));
    tag.push(...piece.subarray(end));
  });
  try {
    cipher.setAuthTag(Buffer.from(tag));
    return [...pieces, cipher.final()];
  } catch {
    throw damaged(source, "its content does not match its authentication tag");
  }
}

/** Removes that many bytes from the front. */
function take(pieces: Uint8Array[], size: number): Uint8Array[] {
  const taken: Uint8Array[] = [];
  for (let rest = size; rest !== 0; ) {
    const piece = pieces.shift();
    if (!piece || !(rest > 0)) throw new RangeError("a file lies outside it");
    if (piece.length > rest) pieces.unshift(piece.subarray(rest));
    taken.push(piece.subarray(0, rest));
    rest -= Math.min(piece.length, rest);
  }
  return taken;
}

/** The model comes first, and any weights second. */
function isInPlace({ role, size }: Entry, at: number): boolean {
  return (
    Number.isInteger(size) && (at === 0 ? role === "model" : role === "external" || (at === 1 && role === "weights"))
  );
}

function readEntries(source: Source, pieces: Uint8Array[]): (Entry & { source: Source })[] {
  try {
    const listSize = Buffer.concat(take(pieces, 4)).readUInt32LE(0);
    const entries: Entry[] = JSON.parse(Buffer.concat(take(pieces, listSize)).toString());
    if (entries.length === 0 || !entries.every(isInPlace)) throw new RangeError("it is not a list of files");
    return entries.map((entry) => {
      // The label ends as the plain file's name did, since that can decide the format.
      const label = `${source.label}:${entry.name.replace(/\p{Cc}/gu, "?")}`;
      return { ...entry, source: inMemory(label, take(pieces, entry.size)) };
    });
  } catch (error) {
    throw error instanceof TenonError ? error : damaged(source, "its list of files cannot be read");
  }
}

/** The plain files, in memory. `option` names where the key comes from. */
export function* decrypt(
  source: Source,
  secret: Secret | undefined,
  option: string,
): Task<Pick<ModelParts, "files" | "externalData">> {
  if (!secret) throw new TenonError("INVALID_KEY", `Cannot load ${source.label}: it is encrypted; give its ${option}`);
  if (!isEncrypted(source))
    throw new TenonError(
      "INVALID_MODEL",
      `Cannot decrypt ${source.label}: a ${option} was given, but the file is not encrypted or is damaged; it does not start with ${show(MAGIC)}`,
    );
  const entries = readEntries(source, yield* decryptPayload(source, secret));
  return {
    files: entries.filter(({ role }) => role !== "external"),
    externalData: entries.filter(({ role }) => role === "external").map((entry) => [entry.name, entry]),
  };
}
