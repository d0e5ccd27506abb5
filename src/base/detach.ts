// A caller can reach these buffers, and give them a `byteLength` or a `transfer` of its own. So the language's are used.
const getByteLength = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, "byteLength")?.get as () => number;
/** Node 20 has none. */
const transfer = ArrayBuffer.prototype.transfer as ArrayBuffer["transfer"] | undefined;

/** 0 once it is detached. It throws for anything but an ArrayBuffer, of any realm. */
export const sizeOfBuffer = (buffer: unknown): number => getByteLength.call(buffer);

/** Empties every view of `buffer`. Returns the buffer that now has its memory, where the host gives one. */
export function moveBuffer(buffer: ArrayBuffer): ArrayBuffer | undefined {
  if (sizeOfBuffer(buffer) === 0) return undefined;
  try {
    const moved = transfer ? transfer.call(buffer) : structuredClone(buffer, { transfer: [buffer] });
    return sizeOfBuffer(buffer) === 0 ? moved : undefined;
  } catch {
    return undefined;
  }
}

/** Empties every view of a buffer over native memory. False if some view may still reach that memory. */
export function revokeBuffer(buffer: ArrayBuffer): boolean {
  // Already empty: someone else has moved the memory to a buffer that we cannot see.
  if (sizeOfBuffer(buffer) === 0) return false;
  try {
    if (transfer) transfer.call(buffer, 0);
    else {
      // On Node 20, only a byte stream detaches such a buffer.
      const source = {
        type: "bytes",
        start: (stream: ReadableByteStreamController) => stream.enqueue(new Uint8Array(buffer)),
      };
      new ReadableStream(source as never).cancel();
    }
  } catch {
    return false;
  }
  return sizeOfBuffer(buffer) === 0;
}
