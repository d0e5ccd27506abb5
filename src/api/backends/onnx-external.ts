// Finds the files that an ONNX model keeps its weights in, without parsing the whole of it.
import { pause, type Task } from "../../base/task.ts";

/** An entry whose key is "location", up to the tag of its value. */
const MARKER = "\n\blocation\x12";
/** Of a tensor's external_data. A model's metadata has the same entries under another tag. */
const EXTERNAL_DATA_TAG = 0x6a;
const PIECE_BYTES = 1 << 20;

/** `at` is a marker's start. Before it are the entry's tag, and its length in one byte or two. */
function readLocation(bytes: Buffer, at: number): string | undefined {
  if (bytes[at - (bytes[at - 2] < 0x80 ? 2 : 3)] !== EXTERNAL_DATA_TAG) return undefined;
  let start = at + MARKER.length;
  const length = bytes[start] < 0x80 ? bytes[start++] : (bytes[start++] & 0x7f) | (bytes[start++] << 7);
  return bytes.toString("utf8", start, start + length);
}

export function* externalDataFiles(model: Uint8Array): Task<string[]> {
  const bytes = Buffer.from(model.buffer, model.byteOffset, model.length);
  const names = new Set<string>();
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    if (start > 0) yield* pause();
    const piece = bytes.subarray(start, start + PIECE_BYTES + MARKER.length - 1);
    for (let at = piece.indexOf(MARKER); at >= 0; at = piece.indexOf(MARKER, at + 1)) {
      const name = readLocation(bytes, start + at);
      if (name && !name.includes("\0")) names.add(name);
    }
  }
  return [...names];
}
