// The routes of the Open Inference Protocol, over a ModelManager.

import { Hono, type Context as HonoContext } from "hono";
import { cors } from "hono/cors";
import { fleetOf, type ManagedModel, type ModelManager } from "../api/manager/manager.ts";
import { BINARY_EXTENSION, JSON_LENGTH } from "../api/protocol/message.ts";
import { writeMetadata } from "../api/protocol/metadata.ts";
import { checkInteger, checkOptions, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show, showAll, TenonError } from "../base/error.ts";
import { version } from "../base/version.ts";
import { checkAccess } from "./access.ts";
import { type Answer, send } from "./answers.ts";
import { Budget, Claim } from "./budget.ts";
import { type Connection, StandardConnection } from "./connection.ts";
import { infer } from "./inference.ts";
import { Intake } from "./intake.ts";
import { LateSignal } from "./late-signal.ts";
import { METRICS_TYPE, writeMetrics } from "./metrics.ts";
import { type HandlerOptions, readSettings, type Settings } from "./options.ts";
import { LAST_REPLY, Refusal, reply, replyToError, stopping } from "./replies.ts";
import { readRawRequest, readRequest } from "./requests.ts";
import { readIndexRequest, writeConfig, writeIndexEntry } from "./triton.ts";

/** A server of the Open Inference Protocol that does not listen: give `fetch` to a host or to an app. */
export interface InferenceHandler {
  /** Answers one request. It never rejects, and needs no `this`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /**
   * Prepares to stop. Readiness turns false at once. After `delay` milliseconds, new inferences get 503, and so does
   * any whose body has not come within a second more. The promise resolves once those that were accepted have their
   * responses. The manager stays open.
   */
  readonly drain: (options?: { delay?: number }) => Promise<void>;
}

const EXTENSIONS = [BINARY_EXTENSION, "classification", "model_configuration", "schedule_policy", "sequence"];
const SERVER = { name: "tenon", version, extensions: EXTENSIONS };
const MODEL_PATHS = ["/v2/models/:name", "/v2/models/:name/versions/:version"];
/** nginx's status for a client that has gone. Only the metrics see it. */
const CLIENT_GONE = 499;
/** A client has sent a body of up to this size by the time that it is refused. */
const SENT_AT_ONCE = 16 * 1024;
/** Any other end of a model's process may be a crash that the request would cause on the next replica too. */
const ENDED_FROM_OUTSIDE = /^[^\n]*(ended|stopped) by SIG(KILL|TERM|INT|HUP)/;

type Env = { Bindings: Connection };
type Context = HonoContext<Env>;

export class Server {
  readonly #manager: ModelManager;
  readonly #settings: Settings;
  readonly #budget: Budget;
  readonly #intake: Intake;
  readonly #app = new Hono<Env>({ strict: false });
  readonly #responses = new Map<number, number>();
  #phase: "serving" | "unready" | "refusing" = "serving";
  #unanswered = 0;
  #onIdle: (() => void) | undefined;
  #drained: Promise<void> | undefined;

  constructor(manager: ModelManager, settings: Settings) {
    this.#manager = manager;
    this.#settings = settings;
    this.#budget = new Budget(settings);
    this.#intake = new Intake(settings, this.#budget);
    const { allowedOrigins } = settings;
    if (allowedOrigins.length > 0) {
      const origin = allowedOrigins.includes("*") ? "*" : [...allowedOrigins];
      this.#app.use(cors({ origin, allowMethods: ["GET", "POST"], exposeHeaders: [JSON_LENGTH], maxAge: 600 }));
    }
    // Probes carry no token, and learn nothing.
    this.#app.get("/v2/health/live", () => reply(200, { live: true }));
    this.#app.get("/v2/health/ready", () => this.#readiness(this.#models));
    this.#route("GET", "/v2", () => reply(200, SERVER));
    this.#route("GET", "/metrics", () => this.#metrics());
    this.#route("POST", "/v2/repository/index", (context) => this.#index(context));
    for (const path of MODEL_PATHS) {
      this.#route("GET", `${path}/config`, (context) => reply(200, writeConfig(this.#find(context))));
      this.#route("GET", path, (context) => reply(200, writeMetadata(this.#find(context))));
      this.#route("GET", `${path}/ready`, (context) => {
        const model = this.#find(context);
        return this.#readiness([model], model.name);
      });
      this.#route("POST", `${path}/infer`, (context) => this.#infer(context));
    }
    this.#app.onError(replyToError).notFound(({ req }) => {
      const message = `There is no ${req.method} ${show(req.path)}; a model is at /v2/models/NAME`;
      return replyToError(new Refusal(404, "UNSUPPORTED", message));
    });
  }

  /** The bytes that are held for clients. */
  get pendingBytes(): number {
    return this.#budget.bytes;
  }

  takePeakBytes(): number {
    return this.#budget.takePeak();
  }

  async fetch(request: Request, connection?: Connection): Promise<Response> {
    const response = await this.#app.fetch(request, connection);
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
    this.#budget.endUploadsSoon();
    if (this.#unanswered > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  #route(method: "GET" | "POST", path: string, answer: (context: Context) => Response | Promise<Response>): void {
    this.#app.all(path, (context) => {
      const { raw } = context.req;
      checkAccess(raw, this.#settings);
      if (raw.method === method || (raw.method === "HEAD" && method === "GET")) return answer(context);
      throw new Refusal(405, "UNSUPPORTED", `This route takes ${method}, not ${raw.method}`, { allow: method });
    });
  }

  get #models(): ManagedModel[] {
    return this.#manager.names.map((name) => this.#manager.describe(name));
  }

  #isReady(model: ManagedModel): boolean {
    return this.#phase === "serving" && model.ready;
  }

  #readiness(models: readonly ManagedModel[], name?: string): Response {
    const ready = models.length > 0 && models.every((model) => this.#isReady(model));
    return reply(ready ? 200 : 503, { name, ready });
  }

  async #index({ req, env }: Context): Promise<Response> {
    const claim = new Claim();
    try {
      const { bytes } = await this.#intake.read(req.raw.headers, env ?? new StandardConnection(req.raw), claim);
      const onlyReady = readIndexRequest(bytes);
      const entries = this.#models.map((model) => writeIndexEntry(model, this.#isReady(model)));
      return reply(200, onlyReady ? entries.filter(({ state }) => state === "READY") : entries);
    } finally {
      this.#budget.release(claim);
    }
  }

  #metrics(): Response {
    const text = writeMetrics(this.#manager, this.#responses, this.#budget.bytes);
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
    const request = context.req.raw;
    if (this.#phase === "refusing")
      throw stopping(
        Number(request.headers.get("content-length") ?? Number.NaN) <= SENT_AT_ONCE ? LAST_REPLY : undefined,
      );
    const { name } = this.#find(context);
    const connection = context.env ?? new StandardConnection(request);
    // In a program's own server the signal is asked for at once, since some hosts watch the connection only from then on.
    const late = context.env && new LateSignal(request, connection);
    const signal = (late ?? request.signal) as unknown as AbortSignal;
    const claim = new Claim();
    this.#unanswered++;
    try {
      const { answered } = await this.#submit(context, connection, signal, claim);
      const answer = await answered;
      this.#budget.release(claim);
      return await send(answer, this.#budget, connection, signal);
    } catch (error) {
      if (request.signal.aborted || connection.hasLeft?.()) return new Response(null, { status: CLIENT_GONE });
      return replyToError(this.#excuse(name, error));
    } finally {
      this.#budget.release(claim);
      late?.end();
      if (--this.#unanswered === 0) this.#onIdle?.();
    }
  }

  /** Ends once the request is queued, so that only the manager's copy of its tensors is held while it waits. */
  async #submit(
    context: Context,
    connection: Connection,
    signal: AbortSignal,
    claim: Claim,
  ): Promise<{ answered: Promise<Answer> }> {
    const [{ headers }, { maxTensorBytes, timeout }] = [context.req.raw, this.#settings];
    const body = await this.#intake.read(headers, connection, claim);
    try {
      const jsonLength = headers.get(JSON_LENGTH);
      const reserve = (bytes: number) => this.#budget.take(claim, bytes);
      const read =
        jsonLength === "0" ? undefined : readRequest(body.bytes, jsonLength, { maxTensorBytes, signal, reserve });
      const request = read instanceof Promise ? await read : read;
      // It is found again, since the model may have been replaced meanwhile.
      const model = this.#find(context);
      return {
        answered: infer(
          this.#manager,
          model,
          request ?? readRawRequest(body.bytes, model, maxTensorBytes),
          signal,
          timeout,
        ),
      };
    } finally {
      body.free();
    }
  }

  /** A failure that is not the request's doing becomes 503, at which a client or a proxy tries again. */
  #excuse(name: string, error: unknown): unknown {
    if (!(error instanceof TenonError) || error instanceof Refusal) return error;
    if (error.code === "SERVICE_DIED" && ENDED_FROM_OUTSIDE.test(error.message))
      return new Refusal(503, error.code, error.message);
    const isDown = this.#manager.names.includes(name) && !this.#manager.describe(name).ready;
    return isDown ? new Refusal(503, "UNAVAILABLE", error.message) : error;
  }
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
export function createHandler(manager: ModelManager, options?: HandlerOptions): InferenceHandler {
  if (!fleetOf(manager)) throw invalid(`createHandler takes a ModelManager, got ${show(manager)}`);
  const server = new Server(manager, readSettings(options));
  return { fetch: (request) => server.fetch(request), drain: (drainOptions) => server.drain(drainOptions) };
}
