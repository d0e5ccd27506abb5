// Reads a WAV file as one channel of floats, at the rate that a model wants.
import { readFileSync } from "node:fs";

const [PCM, FLOAT, EXTENSIBLE] = [1, 3, 0xfffe];

/** After its 12 bytes of header, the file is chunks: a name, a size, and that many bytes, padded to an even count. */
function chunkOf(file: Buffer, name: string): Buffer | undefined {
  for (let at = 12; at + 8 <= file.length; ) {
    const size = file.readUInt32LE(at + 4);
    if (file.toString("latin1", at, at + 4) === name) return file.subarray(at + 8, at + 8 + size);
    at += 8 + size + (size % 2);
  }
  return undefined;
}

/** Each new sample is the mean of those that it covers. That is a rough filter, but speech detection needs no better. */
export function readWav(path: string, wantedRate: number): Float32Array {
  const file = readFileSync(path);
  const isWav = file.toString("latin1", 0, 4) === "RIFF" && file.toString("latin1", 8, 12) === "WAVE";
  const [format, data] = isWav ? [chunkOf(file, "fmt "), chunkOf(file, "data")] : [];
  if (!format || format.length < 16 || !data) throw new Error(`${path} is not a WAV file`);
  const [tag, channels, bits] = [0, 2, 14].map((at) => format.readUInt16LE(at));
  const rate = format.readUInt32LE(4);
  const encoding = tag === EXTENSIBLE && format.length >= 26 ? format.readUInt16LE(24) : tag;
  if (!(encoding === PCM ? [16, 24, 32].includes(bits) : encoding === FLOAT && bits === 32))
    throw new Error(`${path} must hold integers of 16, 24 or 32 bits, or floats of 32`);
  if (channels === 0 || rate < 8000)
    throw new Error(`${path} must have a channel, and at least 8,000 samples a second`);

  const size = bits / 8;
  const valueAt = (index: number) =>
    encoding === PCM ? data.readIntLE(index * size, size) / 2 ** (bits - 1) : data.readFloatLE(index * size);
  const frames = Math.floor(data.length / size / channels);
  return new Float32Array(Math.floor((frames * wantedRate) / rate)).map((_, at) => {
    const first = Math.floor((at * rate) / wantedRate);
    const end = Math.max(Math.floor(((at + 1) * rate) / wantedRate), first + 1);
    let sum = 0;
    for (let index = first * channels; index < end * channels; index++) sum += valueAt(index);
    return sum / ((end - first) * channels);
  });
}
