// Reads weights as Hugging Face publishes them.

export type ReadWeight = (name: string) => { shape: number[]; data: Float32Array };

/** A bfloat16 is the upper half of a float32. */
function widen(halves: Uint16Array): ArrayBuffer {
  const words = new Uint32Array(halves.length);
  for (let at = 0; at < halves.length; at++) words[at] = halves[at] << 16;
  return words.buffer;
}

/** A safetensors file is a length, a JSON index of that length, and the data. */
export function openSafetensors(file: Buffer): ReadWeight {
  const dataStart = 8 + Number(file.readBigUInt64LE(0));
  const index = JSON.parse(file.toString("utf8", 8, dataStart));
  return (name) => {
    const {
      dtype,
      shape,
      data_offsets: [start, end],
    } = index[name];
    if (dtype !== "F32" && dtype !== "BF16") throw new Error(`${name} is stored as ${dtype}, not as F32 or BF16`);
    const { buffer } = new Uint8Array(file.subarray(dataStart + start, dataStart + end));
    return { shape, data: new Float32Array(dtype === "F32" ? buffer : widen(new Uint16Array(buffer))) };
  };
}
