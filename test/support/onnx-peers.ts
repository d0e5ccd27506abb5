// onnxruntime-node and transformers.js. They get processes of their own, where no other ONNX Runtime is loaded.
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { assets } from "./assets.ts";

process.env.ORT_DISABLE_TELEMETRY = "1";

export const requirePeer = createRequire(join(assets.onnxPeers, "../main.js"));

/** `side` is "peer" or "tenon". */
export const runtimeFor = async (side) =>
  side === "peer" ? requirePeer("onnxruntime-node") : (await import("tenon/onnxruntime")).default;

/** With the models of Tenon's cache, and no others. */
export async function importTransformers() {
  const entry = join(assets.onnxPeers, "@huggingface/transformers/dist/transformers.node.mjs");
  const transformers = await import(pathToFileURL(entry).href);
  const localModelPath = join(assets.miniLm, "../../../..");
  Object.assign(transformers.env, { localModelPath, allowRemoteModels: false, useFSCache: false });
  return transformers;
}

const bytesOf = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength);

/** All that a program can see of a result, as JSON. Numbers are their bits. */
export function seen({ type, dims, size, location, data }) {
  if (type === "string") return { type, dims, size, location, data };
  const spare = data.buffer.byteLength - data.byteLength;
  return { type, dims, size, location, array: data.constructor.name, spare, data: bytesOf(data).toString("base64") };
}

export const allSeen = (results) => Object.entries(results).map(([name, tensor]) => [name, seen(tensor)]);

/** The peer takes float16 only as bits, put where transformers.js puts them. */
export function withBits(tensor) {
  const { type, data } = tensor;
  if (type === "float16") tensor.cpuData = new Uint16Array(data.buffer, data.byteOffset, data.length);
  return tensor;
}

/** The value, or the class of the error. */
export async function outcomeOf(action) {
  try {
    return { value: await action() };
  } catch (error) {
    return { throws: [TypeError, RangeError, Error].find((type) => error instanceof type).name };
  }
}
