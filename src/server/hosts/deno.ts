import { format } from "node:util";
import { writeToStderr } from "../../base/stderr.ts";
import { type Receiver, StandardConnection } from "../connection.ts";
import type { Fetch, HostServer } from "./host.ts";
import { hasPeerLeft } from "./peers.ts";

interface DenoServer {
  readonly addr: { readonly port: number };
  shutdown(): Promise<void>;
}

interface ServeInfo {
  readonly completed: Promise<void>;
  readonly remoteAddr: { readonly port?: number };
}

type Serve = (options: object, handler: (request: Request, info: ServeInfo) => Promise<Response>) => DenoServer;

/** Deno says this to any program that reads a request's signal. Such an abort comes after our run has ended. */
const SIGNAL_NOTICE = "request.signal aborts on successful responses";

export async function listenOnDeno(fetch: Fetch, hostname: string, port: number): Promise<HostServer> {
  let arrivals = 0;
  const unsent = new Set<DenoConnection>();
  class DenoConnection extends StandardConnection {
    readonly #info: ServeInfo;
    readonly #arrivedAt = performance.now();
    #hasLeft = false;

    constructor(request: Request, info: ServeInfo) {
      super(request);
      this.#info = info;
    }

    /** A body of a stated length cannot be malformed, so it fails only when its connection ends. */
    override receive({ onPiece, onEnd, onError }: Receiver): Promise<void> {
      const noteError = (error: unknown): void => {
        this.#hasLeft = this.request.headers.has("content-length");
        onError(error);
      };
      return super.receive({ onPiece, onEnd, onError: noteError });
    }

    /** Deno watches a connection only if the whole body came with the headers. */
    hasLeft(): boolean {
      const { port } = this.#info.remoteAddr;
      return (this.#hasLeft ||= port !== undefined && hasPeerLeft(port, this.#arrivedAt));
    }

    /** Deno closes a connection whose answer ends short of its length, once the client reads again. */
    override startAnswer(stream: ReadableStreamDefaultController): () => void {
      const forget = () => unsent.delete(this);
      unsent.add(this);
      this.#info.completed.then(forget, forget);
      return () => {
        forget();
        stream.close();
      };
    }
  }
  // Deno's server logs through these, and fails a request if they throw because stderr is full.
  console.warn = console.error = (...values) => {
    if (!String(values[0]).includes(SIGNAL_NOTICE)) writeToStderr(`${format(...values)}\n`);
  };
  const { Deno: deno } = globalThis as unknown as { Deno: { serve: Serve } };
  const server = deno.serve({ hostname, port, onListen() {} }, (request, info) => {
    arrivals++;
    return fetch(request, new DenoConnection(request, info));
  });
  return {
    port: server.addr.port,
    get arrivals() {
      return arrivals;
    },
    get hasUnsent() {
      return unsent.size > 0;
    },
    close: () => server.shutdown(),
    // After `shutdown` Deno has no way to do this, and they end with the process.
    closeAllConnections() {},
  };
}
