// Finds the files that an ONNX model keeps its weights in, without parsing the whole of it.
import type { ReferenceFinder } from "../descriptor.ts";

/** An entry whose key is "location", up to the tag of its value. */
const MARKER = Array.from("\n\blocation\x12", (character) => character.charCodeAt(0));
/** Of a tensor's external_data. A model's metadata has the same entries under another tag. */
const EXTERNAL_DATA_TAG = 0x6a;
const LONGEST_PATH = 4096;
/** No path has these. The second is in the marker, so names cannot overlap, and add up to more than the file. */
const [NUL, BACKSPACE] = [0, 8];
/** More than an entry with the longest path takes, so that one across two pieces is seen whole. */
const OVERLAP_BYTES = 4200;

/** `at` is a marker's start. Before it are the entry's tag, and its length in one byte or two. */
function readLocation(bytes: Uint8Array, at: number): string | undefined {
  if (bytes[at - (bytes[at - 2] < 0x80 ? 2 : 3)] !== EXTERNAL_DATA_TAG) return undefined;
  let start = at + MARKER.length;
  const length = bytes[start] < 0x80 ? bytes[start++] : (bytes[start++] & 0x7f) | (bytes[start++] << 7);
  const name = bytes.subarray(start, start + length);
  if (name.length !== length || length > LONGEST_PATH) return undefined;
  return name.some((byte) => byte === NUL || byte === BACKSPACE) ? undefined : new TextDecoder().decode(name.slice());
}

/** Horspool's search, which skips most bytes. Deno's Buffer.indexOf would double the time of a load. */
function search(bytes: Uint8Array, names: Set<string>): void {
  const last = MARKER.length - 1;
  const skips = new Uint8Array(256).fill(MARKER.length);
  for (let index = 0; index < last; index++) skips[MARKER[index]] = last - index;
  for (let end = last; end < bytes.length; end += skips[bytes[end]]) {
    if (bytes[end] !== MARKER[last]) continue;
    let matched = 0;
    while (matched < last && bytes[end - last + matched] === MARKER[matched]) matched++;
    const name = matched === last ? readLocation(bytes, end - last) : undefined;
    if (name) names.add(name);
  }
}

export function findExternalData(): ReferenceFinder {
  const names = new Set<string>();
  let tail = new Uint8Array(0);
  function add(piece: Uint8Array): void {
    const seam = new Uint8Array(tail.length + Math.min(piece.length, OVERLAP_BYTES));
    seam.set(tail);
    seam.set(piece.subarray(0, OVERLAP_BYTES), tail.length);
    search(seam, names);
    search(piece, names);
    tail = new Uint8Array((piece.length > OVERLAP_BYTES ? piece : seam).subarray(-OVERLAP_BYTES));
  }
  return { add, names };
}
