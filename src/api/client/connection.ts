// A model on a server of the Open Inference Protocol, from the first question about it until it is closed.
import { checkOptions, isRecord } from "../../base/check.ts";
import { closedError, codeOf, messageOf, TenonError } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { readLimits } from "../interpreter/limits.ts";
import type { Calls, Life } from "../interpreter/runnable.ts";
import { parseJson } from "../protocol/json.ts";
import { BINARY_EXTENSION, type Fields } from "../protocol/message.ts";
import { type Described, readMetadata } from "../protocol/metadata.ts";
import { ServerCalls } from "./calls.ts";
import { Endpoint, within } from "./endpoint.ts";
import { Exchange } from "./exchange.ts";
import type { FrameSupport } from "./feeds.ts";

const METADATA_BYTES = 64 * 1024 * 1024;

/** Options of `Interpreter.connect`. */
export interface ConnectOptions {
  /** Sent with every request, such as `{ authorization: "Bearer …" }`. */
  headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
  /** These two limit the connecting only; each run takes its own. */
  signal?: AbortSignal;
  timeout?: number;
}

async function ask(endpoint: Endpoint, url: string, signal: AbortSignal | undefined): Promise<Fields> {
  const { body } = await endpoint.send(url, undefined, METADATA_BYTES, signal);
  try {
    const fields = parseJson(body);
    if (!isRecord(fields)) throw new Error("It is not an object");
    return fields;
  } catch {
    const start = new TextDecoder().decode(body).trim();
    throw endpoint.failure("INVALID_RESPONSE", `${url} did not answer with a JSON object`, start);
  }
}

export class Connection implements Life {
  readonly facts: Life["facts"];
  readonly #calls: ServerCalls;

  private constructor(described: Described, calls: ServerCalls) {
    const { name, inputs, outputs, defaultInputs, metadata, placement } = described;
    const graph = { name, inputs, outputs, ...(defaultInputs.length > 0 && { defaultInputs }) };
    this.facts = deepFreeze({ graph, graphs: [graph], metadata, placement });
    this.#calls = calls;
  }

  static async open(serverUrl: unknown, options: unknown, frames?: FrameSupport): Promise<Connection> {
    const { headers, signal, timeout } = checkOptions(options, ["headers", "signal", "timeout"], "connect");
    const endpoint = new Endpoint(serverUrl, headers);
    const [model, server] = await within(readLimits(signal, timeout), async (stop) => {
      const model = await ask(endpoint, endpoint.modelUrl, stop).catch((error) => {
        // Triton answers 400 for a model that it does not have.
        throw codeOf(error) === "INVALID_ARGUMENT" ? new TenonError("INVALID_MODEL", messageOf(error)) : error;
      });
      // A gateway may pass on only the model's own routes. JSON works everywhere.
      const server = await ask(endpoint, endpoint.serverUrl, stop).catch((): Fields => ({}));
      stop?.throwIfAborted();
      return [model, server];
    });
    const isBinary = Array.isArray(server.extensions) && server.extensions.includes(BINARY_EXTENSION);
    const described = readMetadata(model, server, endpoint.modelUrl);
    return new Connection(described, new ServerCalls(new Exchange(endpoint, isBinary), described, frames));
  }

  get closed(): boolean {
    return this.#calls.closed;
  }

  executor(): Calls {
    if (this.closed) throw closedError();
    return this.#calls;
  }

  close(): Promise<void> {
    return this.#calls.close();
  }
}
