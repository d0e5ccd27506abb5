// Chooses between JSON and binary data, from what a server says of itself. A request is never sent again in the other
// form, since KServe refuses float16 as JSON in the same words before a model has run and after.
import { MAX_VALUES } from "../../protocol/json.ts";
import { BINARY_EXTENSION, type Fields, type NamedTensor } from "../../protocol/message.ts";

export interface Encoding {
  /** A server that has no binary data passes over the request for it, and answers in JSON. */
  readonly asksForBinary: boolean;
  sendsBinary(inputs: readonly NamedTensor[]): boolean;
}

/** KServe has taken binary data since 0.14, and does not list the extension. */
function takesBinary({ extensions, name, version }: Fields): boolean {
  if (Array.isArray(extensions) && extensions.includes(BINARY_EXTENSION)) return true;
  return name === "kserve" && typeof version === "string" && !/^0\.(\d|1[0-3])\./.test(version);
}

const isHalf = ({ dtype }: NamedTensor): boolean => dtype === "float16" || dtype === "bfloat16";
const countValues = (tensors: readonly NamedTensor[]): number =>
  tensors.reduce((sum, { data }) => sum + data.length, 0);

/** `server` is undefined behind a gateway that passes on only the model's own routes. */
export function encodingFor(server: Fields | undefined, model: Fields): Encoding {
  if (server) {
    const isBinary = takesBinary(server);
    return { asksForBinary: isBinary, sendsBinary: () => isBinary };
  }
  // Every server reads JSON, so only what that cannot carry is binary. Triton and KServe refuse 16-bit floats in it.
  // MLServer takes them in no other way, and unlike those two it has "parameters" in a model's metadata.
  const readsHalves = "parameters" in model;
  return {
    asksForBinary: true,
    sendsBinary: (inputs) => countValues(inputs) > MAX_VALUES || (!readsHalves && inputs.some(isHalf)),
  };
}
