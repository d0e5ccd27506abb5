// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { ModelManager } from './mod.js';
import './shared/arrays.js';
import './shared/model.js';
import './shared/options.js';
import './shared/tensor.js';
import './shared/client.js';
import './shared/runner2.js';
import './shared/runner.js';

/** Options of `createHandler`. */
interface HandlerOptions {
    /** With a token, every route but /v2/health/live and /v2/health/ready needs `Authorization: Bearer TOKEN`. */
    token?: string;
    /**
     * The names that a request's `Host` may have, beyond localhost and IP addresses, which stops DNS rebinding. "*"
     * allows any, and so does a `token`.
     */
    allowedHosts?: readonly string[];
    /**
     * The origins whose web pages may call the server, such as "https://app.example", or "*" for any. It turns CORS on
     * for them.
     */
    allowedOrigins?: readonly string[];
    /**
     * The most bytes in one request's body, both before and after it is decompressed. The default is 256 MiB, or
     * `maxTensorBytes` if that is more.
     */
    maxBodyBytes?: number;
    /** The most bytes in one input; `maxBodyBytes` by default. */
    maxTensorBytes?: number;
    /**
     * The most bytes held for all unanswered requests and unread answers; 8 times `maxBodyBytes` by default. Beyond it a
     * request gets 429.
     *
     * To make room, the server first drops any client that moves under 1/64 of its bytes in a second. A request that is
     * alone may pass the limit, and so may the answer to a sequence's request, since its state has changed. An answer of
     * up to 64 KiB does not count.
     */
    maxPendingBytes?: number;
    /**
     * Milliseconds for a request to be queued and run, after which it gets 504. By default there is no limit. A client
     * can ask for less.
     */
    timeout?: number;
    /**
     * Milliseconds that a client may make no progress; 20,000 by default. A body that stalls gets 408, and an answer that
     * is not read ends short. The server sees a reader's progress only when the system's buffer has room again, which can
     * take a megabyte or two.
     */
    stallTimeout?: number;
}

/** A server of the Open Inference Protocol that does not listen: give `fetch` to a host or to an app. */
interface InferenceHandler {
    /** Answers one request. It never rejects, and needs no `this`. */
    readonly fetch: (request: Request) => Promise<Response>;
    /**
     * Prepares to stop. Readiness turns false at once. After `delay` milliseconds, new inferences get 503, and so does
     * any whose body has not come within a second more. The promise resolves once those that were accepted have their
     * responses. The manager stays open.
     */
    readonly drain: (options?: {
        delay?: number;
    }) => Promise<void>;
}
/**
 * Serves a manager's models by the Open Inference Protocol, including those that it loads or replaces later.
 *
 * The handler does not listen, so the address is yours to choose. Bun and Deno listen on every interface unless they
 * are given a `hostname`. Bun has a body limit and an `idleTimeout` of its own. Deno can print one harmless notice
 * about `request.signal`, unless it has `--unstable-no-legacy-abort`. `Deno.serve` does not report a client that leaves
 * after a long body, so that request runs on until its `timeout`.
 *
 * Clients other than Tenon's may need these details of the protocol:
 *
 * - `/versions/VERSION` can follow a model's name in any route. A client that disconnects cancels its request.
 * - JSON data is flat, or nested as its shape is. Answers are flat. `BYTES` holds only UTF-8 text.
 * - 64-bit integers are exact in the text, but JavaScript's `JSON.parse` rounds those past 2^53.
 * - NaN and the infinities are the strings `"NaN"`, `"Infinity"` and `"-Infinity"`.
 * - A quantised tensor is `FP32`. Its metadata has `native_datatype`, `scale` and `zero_point`, and an input takes
 *   either type. An output's parameter `native` asks for the stored values.
 * - A tensor's parameters also have its other names, from `alias_0` on, and `unknown_rank` if its shape is unknown. The
 *   model's parameter `default_inputs` lists the inputs that a request may leave out.
 * - The protocol has no ONNX sequences or maps. The server leaves out such an output, and refuses a model that needs
 *   such an input. It refuses shared memory too.
 * - A model with one input also takes a raw body, with the header `Inference-Header-Content-Length: 0`, and answers in
 *   binary.
 * - Give `tritonclient` a new `headers` dict for each call, because it leaves one request's lengths in the dict.
 *
 * @throws `INVALID_ARGUMENT` if `manager` is not a ModelManager, or an option is wrong.
 * @example
 * ```ts
 * import { ModelManager } from "tenon";
 * import { createHandler } from "tenon/server";
 *
 * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
 * const { fetch } = createHandler(manager, { timeout: 5000 });
 * const response = await fetch(new Request("http://localhost/v2/models/net"));
 * ```
 */
declare function createHandler(manager: ModelManager, options?: HandlerOptions): InferenceHandler;

export { createHandler };
export type { HandlerOptions, InferenceHandler };
