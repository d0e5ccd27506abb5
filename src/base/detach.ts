/** Empties every view of `buffer`. Returns the buffer that now has its memory, where the host gives one. */
export function moveBuffer(buffer: ArrayBuffer): ArrayBuffer | undefined {
  if (buffer.byteLength === 0) return undefined;
  try {
    // Node 20 has no `transfer`.
    const moved =
      "transfer" in ArrayBuffer.prototype ? buffer.transfer() : structuredClone(buffer, { transfer: [buffer] });
    return buffer.byteLength === 0 ? moved : undefined;
  } catch {
    return undefined;
  }
}

/** Empties every view of a buffer over native memory. False if some view may still reach that memory. */
export function revokeBuffer(buffer: ArrayBuffer): boolean {
  // Already empty: someone else has moved the memory to a buffer that we cannot see.
  if (buffer.byteLength === 0) return false;
  try {
    if ("transfer" in ArrayBuffer.prototype) buffer.transfer(0);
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
  return buffer.byteLength === 0;
}
