// The routes of the Open Inference Protocol, over a ModelManager.

import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { fleetOf, type ManagedModel, type ModelManager } from "../api/manager/manager.ts";
import { BINARY_EXTENSION, JSON_LENGTH } from "../api/protocol/message.ts";
import { writeMetadata } from "../api/protocol/metadata.ts";
import { checkInteger, checkOptions, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show, showAll, TenonError } from "../base/error.ts";
import { version } from "../base/version.ts";
import { checkAccess } from "./access.ts";
import { infer } from "./inference.ts";
import { Intake } from "./intake.ts";
import { METRICS_TYPE, writeMetrics } from "./metrics.ts";
import { type HandlerOptions, readSettings, type Settings } from "./options.ts";
import { Refusal, reply, replyToError } from "./replies.ts";

/** A server of the Open Inference Protocol that does not listen: give `fetch` to a host or to an app. */
export interface InferenceHandler {
  /** It never rejects, and needs no `this`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /**
   * Turns readiness false, and after `delay` milliseconds refuses new inferences with 503. It resolves once those
   * that were accepted have their responses. The manager stays open.
   */
  readonly drain: (options?: { delay?: number }) => Promise<void>;
}

const SERVER = { name: "tenon", version, extensions: [BINARY_EXTENSION, "schedule_policy", "sequence"] };
const MODEL_PATHS = ["/v2/models/:name", "/v2/models/:name/versions/:version"];
/** nginx's status for a client that has gone. Only the metrics see it. */
const CLIENT_GONE = 499;

type Answer = (context: Context) => Response | Promise<Response>;

class Server {
  readonly #manager: ModelManager;
  readonly #settings: Settings;
  readonly #intake: Intake;
  readonly #app = new Hono({ strict: false });
  readonly #responses = new Map<number, number>();
  #phase: "serving" | "unready" | "refusing" = "serving";
  #accepted = 0;
  #onIdle: (() => void) | undefined;
  #drained: Promise<void> | undefined;

  constructor(manager: ModelManager, settings: Settings) {
    this.#manager = manager;
    this.#settings = settings;
    this.#intake = new Intake(settings);
    const { allowedOrigins } = settings;
    if (allowedOrigins.length > 0) {
      const origin = allowedOrigins.includes("*") ? "*" : [...allowedOrigins];
      this.#app.use(cors({ origin, allowMethods: ["GET", "POST"], exposeHeaders: [JSON_LENGTH], maxAge: 600 }));
    }
    // Probes carry no token, and learn nothing.
    this.#app.get("/v2/health/live", () => reply(200, { live: true }));
    this.#app.get("/v2/health/ready", () => this.#readiness({}));
    this.#route("GET", "/v2", () => reply(200, SERVER));
    this.#route("GET", "/metrics", () => this.#metrics());
    for (const path of MODEL_PATHS) {
      this.#route("GET", path, (context) => reply(200, writeMetadata(this.#find(context))));
      this.#route("GET", `${path}/ready`, (context) => this.#readiness({ name: this.#find(context).name }));
      this.#route("POST", `${path}/infer`, (context) => this.#infer(context));
    }
    this.#app.onError(replyToError).notFound(({ req }) => {
      const message = `There is no ${req.method} ${show(req.path)}; a model is at /v2/models/NAME`;
      return replyToError(new Refusal(404, "UNSUPPORTED", message));
    });
  }

  async fetch(request: Request): Promise<Response> {
    const response = await this.#app.fetch(request);
    this.#responses.set(response.status, (this.#responses.get(response.status) ?? 0) + 1);
    return response;
  }

  async drain(options: unknown): Promise<void> {
    const { delay = 0 } = checkOptions(options, ["delay"], "drain");
    await (this.#drained ??= this.#drain(checkInteger(delay, 0, LONGEST_TIMEOUT, "delay")));
  }

  async #drain(delay: number): Promise<void> {
    this.#phase = "unready";
    if (delay > 0) await new Promise((resolve) => setTimeout(resolve, delay));
    this.#phase = "refusing";
    if (this.#accepted > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  #route(method: "GET" | "POST", path: string, answer: Answer): void {
    this.#app.all(path, (context) => {
      const { raw } = context.req;
      checkAccess(raw, this.#settings);
      if (raw.method === method || (raw.method === "HEAD" && method === "GET")) return answer(context);
      throw new Refusal(405, "UNSUPPORTED", `This route takes ${method}, not ${raw.method}`, { allow: method });
    });
  }

  #readiness(about: object): Response {
    const ready = this.#phase === "serving" && this.#manager.isValid();
    return reply(ready ? 200 : 503, { ...about, ready });
  }

  #metrics(): Response {
    const text = writeMetrics(this.#manager, this.#responses, this.#intake.pendingBytes);
    return new Response(text, { headers: { "content-type": METRICS_TYPE } });
  }

  /** A name is only ever looked up among the manager's. */
  #find({ req }: Context): ManagedModel {
    if (this.#manager.closed) throw stopping();
    const [name, wanted, { names }] = [req.param("name") as string, req.param("version"), this.#manager];
    if (!names.includes(name))
      throw new Refusal(404, "INVALID_MODEL", `There is no model ${show(name)}; this server has ${showAll(names)}`);
    const model = this.#manager.describe(name);
    if (wanted === undefined || wanted === model.version) return model;
    const has = model.version ? `its version is ${show(model.version)}` : "it has none, so leave the version out";
    throw new Refusal(404, "INVALID_MODEL", `Model ${show(name)} has no version ${show(wanted)}; ${has}`);
  }

  async #infer(context: Context): Promise<Response> {
    if (this.#phase === "refusing") throw stopping();
    this.#find(context);
    const request = context.req.raw;
    // Some hosts watch the connection only once the signal has been asked for.
    const { signal } = request;
    const claim = { bytes: 0 };
    this.#accepted++;
    try {
      const body = await this.#intake.read(request, claim);
      // Again, since the model may have been replaced meanwhile.
      return await infer(this.#manager, this.#find(context), request, body, this.#settings);
    } catch (error) {
      return signal.aborted ? new Response(null, { status: CLIENT_GONE }) : replyToError(error);
    } finally {
      this.#intake.release(claim);
      if (--this.#accepted === 0) this.#onIdle?.();
    }
  }
}

function stopping(): TenonError {
  return new TenonError("UNAVAILABLE", "The server is stopping, and did not run this request");
}

/**
 * Serves a manager's models, including those that it loads later.
 *
 * @example
 * const manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
 * Deno.serve({ hostname: "127.0.0.1" }, createHandler(manager).fetch);
 */
export function createHandler(manager: ModelManager, options?: HandlerOptions): InferenceHandler {
  if (!fleetOf(manager)) throw invalid(`createHandler takes a ModelManager, got ${show(manager)}`);
  const server = new Server(manager, readSettings(options));
  return { fetch: (request) => server.fetch(request), drain: (drainOptions) => server.drain(drainOptions) };
}
