// `npm run format` generates this file from src/.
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
    /** Every route but /v2/health/live and /v2/health/ready then needs `Authorization: Bearer TOKEN`. */
    token?: string;
    /** The names that a request's Host may have, beyond localhost and IP addresses; "*" is any. With a token, any. */
    allowedHosts?: readonly string[];
    /** The web pages that may call it from another origin, such as "https://app.example"; "*" is any. */
    allowedOrigins?: readonly string[];
    /** Of one request, both before and after it is decompressed; 256 MiB by default. */
    maxBodyBytes?: number;
    /** Of one input; `maxBodyBytes` by default. */
    maxTensorBytes?: number;
    /** Of all bodies that have no answer yet, and all answers that have not been read; 8 times `maxBodyBytes` by default. */
    maxPendingBytes?: number;
    /** Milliseconds for a request to be queued and run. A client can ask for less. */
    timeout?: number;
    /** Milliseconds with no progress after which a body or an answer is dropped; 20,000 by default. */
    stallTimeout?: number;
}

/** A server of the Open Inference Protocol that does not listen: give `fetch` to a host or to an app. */
interface InferenceHandler {
    /** It never rejects, and needs no `this`. */
    readonly fetch: (request: Request) => Promise<Response>;
    /**
     * Turns readiness false, and after `delay` milliseconds refuses new inferences with 503. It resolves once those
     * that were accepted have their responses. The manager stays open.
     */
    readonly drain: (options?: {
        delay?: number;
    }) => Promise<void>;
}
/**
 * Serves a manager's models, including those that it loads later.
 *
 * @example
 * const manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
 * Deno.serve({ hostname: "127.0.0.1" }, createHandler(manager).fetch);
 */
declare function createHandler(manager: ModelManager, options?: HandlerOptions): InferenceHandler;

export { createHandler };
export type { HandlerOptions, InferenceHandler };
