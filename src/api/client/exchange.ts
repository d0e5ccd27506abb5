// One inference on a server: tensors out, and tensors back.
import { codeOf, type ErrorCode, messageOf, type TenonError } from "../../base/error.ts";
import type { Limits } from "../interpreter/limits.ts";
import type { Port } from "../interpreter/ports.ts";
import { JSON_LENGTH, type NamedTensor, readMessage, writeMessage } from "../protocol/message.ts";
import { MAX_TENSOR_BYTES } from "../tensor/shape.ts";
import { type Endpoint, within } from "./endpoint.ts";

export class Exchange {
  readonly #endpoint: Endpoint;
  readonly #isBinary: boolean;
  readonly #url: string;

  constructor(endpoint: Endpoint, isBinary: boolean) {
    this.#endpoint = endpoint;
    this.#isBinary = isBinary;
    this.#url = `${endpoint.modelUrl}/infer`;
  }

  /** The inputs have been read by the time this returns. With none `wanted`, the server chooses the outputs. */
  infer(inputs: readonly NamedTensor[], wanted: readonly Port[], limits: Limits): Promise<NamedTensor[]> {
    const isBinary = this.#isBinary;
    const outputs = wanted.map(({ name, isQuantized }) => ({
      name,
      // Quantised values travel as they are stored, which is smaller.
      parameters: { ...(isBinary && { binary_data: true }), ...(isQuantized && { native: true }) },
    }));
    const fields = outputs.length > 0 ? { outputs } : isBinary ? { parameters: { binary_data_output: true } } : {};
    const message = writeMessage(fields, "inputs", inputs, () => isBinary);
    return within(limits, async (signal) => {
      const { headers, body } = await this.#endpoint.send(this.#url, message, MAX_TENSOR_BYTES, signal);
      try {
        return readMessage(body, headers.get(JSON_LENGTH), "outputs", MAX_TENSOR_BYTES).tensors;
      } catch (error) {
        const code = codeOf(error);
        throw this.unusable(messageOf(error), code === "UNSUPPORTED" || code === "LIMIT_EXCEEDED" ? code : undefined);
      }
    });
  }

  unusable(reason: string, code: ErrorCode = "INVALID_RESPONSE"): TenonError {
    return this.#endpoint.failure(code, `Cannot use the answer of ${this.#url}`, reason);
  }
}
