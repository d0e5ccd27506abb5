import { checkInteger } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { asBytes, checkAttached, copyElements, kindOf } from "../tensor/arrays.ts";
import { MAX_TENSOR_BYTES } from "../tensor/shape.ts";
import { markAsFresh } from "./input-copy.ts";
import { abandon, checkInputs, type Reader, readerOf } from "./inputs.ts";

function bytesOfChunk(chunk: unknown): Uint8Array {
  const bytes = asBytes(chunk);
  if (!bytes) throw invalid(`splitFrames takes chunks of bytes, got ${show(chunk)}`);
  if (kindOf(chunk)) checkAttached(chunk as Uint8Array, "A chunk");
  return bytes;
}

async function* cut(reader: Reader, frameBytes: number): AsyncGenerator<Uint8Array, void> {
  let frame = new Uint8Array(frameBytes);
  let filled = 0;
  for (let next = await reader.next(); !next.done; next = await reader.next()) {
    try {
      let rest = bytesOfChunk(next.value);
      while (filled + rest.length >= frameBytes) {
        frame.set(rest.subarray(0, frameBytes - filled), filled);
        rest = rest.subarray(frameBytes - filled);
        const hasMore = rest.length > 0;
        yield markAsFresh(frame);
        if (hasMore) checkAttached(rest, "A chunk");
        [frame, filled] = [new Uint8Array(frameBytes), 0];
      }
      copyElements(frame, rest, filled);
      filled += rest.length;
    } catch (error) {
      abandon(reader);
      throw error;
    }
  }
  if (filled > 0)
    throw invalid(`The stream ended ${filled} bytes into a frame of ${frameBytes}; check the frames' size and format`);
}

/**
 * Cuts a stream of bytes, such as ffmpeg's raw video, into frames of `frameBytes` each. The caller owns each frame.
 *
 * @throws `INVALID_ARGUMENT` if a chunk is not bytes, or if the stream ends part of the way through a frame.
 * @example
 * ```ts
 * import { splitFrames } from "tenon/graph";
 *
 * for await (const frame of splitFrames(process.stdin, 640 * 360 * 1.5)) console.log(frame.length);
 * ```
 */
export function splitFrames(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array> | ReadableStream<Uint8Array>,
  frameBytes: number,
): AsyncGenerator<Uint8Array, void> {
  checkInteger(frameBytes, 1, MAX_TENSOR_BYTES, "A frame's size");
  const reader = readerOf(
    checkInputs(chunks, "splitFrames takes an iterable, an async iterable or a stream of chunks"),
  );
  const frames = cut(reader, frameBytes);
  const end = frames.return.bind(frames);
  // A generator's own would wait for the next chunk, which a silent source never sends.
  frames.return = (value) => {
    abandon(reader);
    return end(value);
  };
  return frames;
}
