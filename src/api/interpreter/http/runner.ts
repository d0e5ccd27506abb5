// A model on a server of the Open Inference Protocol. Its runs do not wait for each other, so that the server can
// batch them. Nothing that this file loads uses FFI.
import { type Cancellation, readCancellation } from "../../../base/cancellation.ts";
import { checkOptions, ifGiven, isRecord } from "../../../base/check.ts";
import { closedError, codeOf, type ErrorCode, invalid, messageOf, TenonError } from "../../../base/error.ts";
import { deepFreeze } from "../../../base/freeze.ts";
import { parseJson } from "../../protocol/json.ts";
import type { Fields } from "../../protocol/message.ts";
import { JSON_LENGTH, type NamedTensor, readMessage, writeMessage } from "../../protocol/message.ts";
import { type Described, readMetadata } from "../../protocol/metadata.ts";
import { Contents } from "../../tensor/contents.ts";
import type { TensorData, TypedArray } from "../../tensor/dtype.ts";
import { MAX_TENSOR_BYTES } from "../../tensor/shape.ts";
import { contentsOf, type Tensor } from "../../tensor/tensor.ts";
import { BoundTensor, type BoundTensors, type Store } from "../bound.ts";
import { holdRequest } from "../hold.ts";
import type { Port } from "../ports.ts";
import { RequestReader } from "../reader.ts";
import { addResult, deliver } from "../result.ts";
import type { CheckedFeed, Facts, Outputs, Request, Runner, WantedOutput } from "../runner.ts";
import { checkSignature, matchSignature, type Signature } from "../signature.ts";
import { type Encoding, encodingFor } from "./encoding.ts";
import { Endpoint, within } from "./endpoint.ts";
import { GuessingReader, portFor, serverPorts } from "./undescribed.ts";

const METADATA_BYTES = 64 * 1024 * 1024;

/** Options of `Interpreter.connect`. */
export interface ConnectOptions {
  /** Each request has these headers, such as `{ authorization: "Bearer …" }`. */
  headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
  /** Aborts the connecting. Each run takes a signal of its own. */
  signal?: AbortSignal;
  /** The most milliseconds for the connecting. Each run takes a timeout of its own. */
  timeout?: number;
  /** What `tenon types` wrote for the model. It types the interpreter, and a model that differs is refused. */
  signature?: Signature;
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

/** A bound tensor in the host's own memory. */
class HeapStore implements Store {
  readonly #port: Port;
  #contents: Contents | undefined;

  constructor(port: Port, contents?: Contents) {
    this.#port = port;
    this.#contents = contents;
  }

  get address(): number {
    return this.#contents?.address ?? 0;
  }

  array(length: number): TensorData {
    if (this.#contents?.length !== length || !this.#contents.intact)
      this.#contents = Contents.allocate(this.#port.dtype, [length], undefined, true);
    return this.#contents.data(this.#port.label);
  }

  release(): void {
    this.#contents = undefined;
  }
}

function toSend({ name, dtype, label }: Port, feed: CheckedFeed): NamedTensor[] {
  if (!feed) return [];
  if (feed instanceof Contents) return [{ name, dtype, dims: feed.dims, data: feed.data(label) }];
  const made = Contents.allocate(dtype, feed.dims, undefined, false);
  feed.writeTo(made.data(label) as TypedArray, made.address);
  return [{ name, dtype, dims: made.dims, data: made.data(label) }];
}

/** Where the answer and the description disagree, the answer counts. */
function portOfAnswer({ name, dtype }: NamedTensor, described: Port | undefined): Port {
  return described?.name === name && described.dtype === dtype ? described : portFor("Output", { name, dtype });
}

function deliverAnswer(tensor: NamedTensor, wanted: WantedOutput | undefined): Tensor {
  const port = portOfAnswer(tensor, wanted?.port);
  if (port === wanted?.port) return deliver(wanted, tensor.data, tensor.dims);
  if (wanted?.into)
    throw invalid(`${port.label} came as ${port.dtype}, but its tensor in into is ${contentsOf(wanted.into)?.dtype}`);
  return deliver({ port, dequantizes: false, into: undefined }, tensor.data, tensor.dims);
}

function cannotBlock(call: string): never {
  throw new TenonError("UNSUPPORTED", `${call}Sync cannot wait for a server; use await ${call}`);
}

function keepsNoState(): never {
  throw new TenonError(
    "UNSUPPORTED",
    "A server keeps no state for its client, and starts each request from a fresh one",
  );
}

export class HttpRunner implements Runner {
  closed = false;
  readonly facts: Facts;
  readonly #reader: RequestReader;
  readonly #endpoint: Endpoint;
  readonly #encoding: Encoding;
  readonly #inferUrl: string;
  readonly #pending = new Set<Promise<unknown>>();

  private constructor(endpoint: Endpoint, encoding: Encoding, described: Described) {
    const { name, inputs, outputs, defaultInputs, metadata, placement } = described;
    const graph = { name, inputs, outputs, ...(defaultInputs.length > 0 && { defaultInputs }) };
    const Reader = inputs.length > 0 && outputs.length > 0 ? RequestReader : GuessingReader;
    this.#reader = new Reader(serverPorts("Input", inputs, defaultInputs), serverPorts("Output", outputs));
    this.facts = deepFreeze({ graph, graphs: [graph], metadata, placement });
    this.#endpoint = endpoint;
    this.#encoding = encoding;
    this.#inferUrl = `${endpoint.modelUrl}/infer`;
  }

  static async connect(serverUrl: unknown, options: unknown): Promise<HttpRunner> {
    const { headers, signal, timeout, signature } = checkOptions(
      options,
      ["headers", "signal", "timeout", "signature"],
      "connect",
    );
    const wanted = ifGiven(signature, checkSignature);
    const endpoint = new Endpoint(serverUrl, headers);
    const [model, server] = await within(readCancellation(signal, timeout), async (stop) => {
      const model = await ask(endpoint, endpoint.modelUrl, stop).catch((error) => {
        // Older versions of Triton answer 400 for a model that they do not have.
        throw codeOf(error) === "INVALID_ARGUMENT" ? new TenonError("INVALID_MODEL", messageOf(error)) : error;
      });
      // A gateway may pass on only the model's own routes.
      const server = await ask(endpoint, endpoint.serverUrl, stop).catch(() => undefined);
      stop?.throwIfAborted();
      return [model, server] as const;
    });
    const runner = new HttpRunner(
      endpoint,
      encodingFor(server, model),
      readMetadata(model, server ?? {}, endpoint.modelUrl),
    );
    if (wanted) matchSignature(wanted, runner.reader.inputs, runner.reader.outputs);
    return runner;
  }

  get reader(): RequestReader {
    this.#checkOpen();
    return this.#reader;
  }

  run(request: Request): Promise<Outputs> {
    const { inputs, feeds, wanted, listsOutputs, cancellation } = request;
    const asked = listsOutputs || this.reader.outputs.list.length > 0 ? wanted.map(({ port }) => port) : [];
    const sent = inputs.list.flatMap((port, index) => toSend(port, feeds[index]));
    const outputs = this.#infer(sent, asked, cancellation).then((answer) => this.#collect(answer, request));
    return this.#track(outputs, holdRequest(request, false));
  }

  runSync(): never {
    this.#checkOpen();
    cannotBlock("run");
  }

  /** A server starts each request from a fresh state. */
  async resetState(): Promise<void> {
    this.#checkOpen();
  }

  getState(): never {
    this.#checkOpen();
    keepsNoState();
  }

  setState(): never {
    this.#checkOpen();
    keepsNoState();
  }

  createStore(port: Port): Store {
    return new HeapStore(port);
  }

  invoke(bound: BoundTensors, cancellation: Cancellation, onSettled: () => void): Promise<void> {
    const { outputs } = this.reader;
    bound.begin();
    const sent = bound.inputs.flatMap((input): NamedTensor[] => {
      const { port, dims } = input;
      return dims ? [{ name: port.name, dtype: port.dtype, dims, data: input.data() as TensorData }] : [];
    });
    const invoked = this.#infer(sent, outputs.list, cancellation).then((answer) => {
      if (this.closed) return;
      bound.outputs = answer.map((tensor) => {
        const port = portOfAnswer(tensor, outputs.find(tensor.name));
        const contents = new Contents(port.dtype, tensor.dims, undefined, tensor.data);
        const output = new BoundTensor(port, new HeapStore(port, contents));
        output.reshape(tensor.dims);
        return output;
      });
      bound.end();
    });
    return this.#track(invoked, onSettled);
  }

  invokeSync(): never {
    this.#checkOpen();
    cannotBlock("invoke");
  }

  whyCopied(isOutput: boolean, key: unknown): string {
    const ports = isOutput ? this.reader.outputs : this.reader.inputs;
    if (ports.list.length > 0) ports.get(key);
    return "the model is on a server";
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.#pending);
  }

  #checkOpen(): void {
    if (this.closed) throw closedError();
  }

  /** The inputs have been read by the time this returns. If none is `asked` for, the server chooses the outputs. */
  #infer(inputs: readonly NamedTensor[], asked: readonly Port[], cancellation: Cancellation): Promise<NamedTensor[]> {
    this.#checkOpen();
    const { asksForBinary } = this.#encoding;
    const outputs = asked.map(({ name, isQuantized }) => ({
      name,
      // Quantised values travel as they are stored, which is smaller.
      parameters: { ...(asksForBinary && { binary_data: true }), ...(isQuantized && { native: true }) },
    }));
    const fields = outputs.length > 0 ? { outputs } : asksForBinary ? { parameters: { binary_data_output: true } } : {};
    const isBinary = this.#encoding.sendsBinary(inputs);
    const message = writeMessage(fields, "inputs", inputs, () => isBinary);
    return within(cancellation, async (signal) => {
      const { headers, body } = await this.#endpoint.send(this.#inferUrl, message, MAX_TENSOR_BYTES, signal);
      try {
        return readMessage(body, headers.get(JSON_LENGTH), "outputs", MAX_TENSOR_BYTES).tensors;
      } catch (error) {
        const code = codeOf(error);
        throw this.#unusable(messageOf(error), code === "UNSUPPORTED" || code === "LIMIT_EXCEEDED" ? code : undefined);
      }
    });
  }

  /** Unless the caller listed the outputs, it gets whatever came. */
  #collect(answer: readonly NamedTensor[], request: Request): Outputs {
    const byName = new Map(request.wanted.map((wanted) => [wanted.port.name, wanted]));
    const results: Outputs = Object.create(null);
    for (const tensor of answer) {
      const wanted = byName.get(tensor.name);
      if (wanted) addResult(results, wanted.port, deliverAnswer(tensor, wanted));
      else if (!request.listsOutputs) results[tensor.name] = deliverAnswer(tensor, undefined);
    }
    for (const { port, into } of request.wanted) {
      if (port.name in results) continue;
      if (port.info.optional) results[port.name] = null;
      else if (request.listsOutputs || into) throw this.#unusable(`${port.label} is not in it`);
    }
    return results;
  }

  #unusable(reason: string, code: ErrorCode = "INVALID_RESPONSE"): TenonError {
    return this.#endpoint.failure(code, `Cannot use the answer of ${this.#inferUrl}`, reason);
  }

  #track<T>(work: Promise<T>, onSettled: (() => void) | undefined): Promise<T> {
    this.#pending.add(work);
    return work.finally(() => {
      this.#pending.delete(work);
      onSettled?.();
    });
  }
}
