/** The text of a file: UTF-8, or UTF-16 with the mark that Windows tools write. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  const encoding =
    bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding as "utf-8").decode(bytes);
}
