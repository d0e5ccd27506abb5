// Listens with each host's own HTTP server. On Node this replaces the global Request and Response with lighter ones.
import type { AddressInfo } from "node:net";
import { messageOf, TenonError } from "../base/error.ts";
import { hostName } from "../ffi/shim.ts";

type Fetch = (request: Request) => Promise<Response>;

export interface Listening {
  readonly port: number;
  /** Resolves once the responses under way have been sent, and nothing listens. */
  stop(): Promise<void>;
}

interface DenoServer {
  readonly addr: { readonly port: number };
  shutdown(): Promise<void>;
}

/** Longer than proxies keep an idle connection, so that they never send on one that is being closed. */
const IDLE_SECONDS = 120;
/** For what the system has yet to send, before connections are cut. */
const LAST_BYTES_MS = 500;

async function listenOnBun(fetch: Fetch, hostname: string, port: number): Promise<Listening> {
  const { Bun: bun } = globalThis as unknown as { Bun: { serve(options: object): BunServer } };
  const server = bun.serve({
    hostname,
    port,
    development: false,
    reusePort: false,
    idleTimeout: IDLE_SECONDS,
    // The handler has the limit, and a message for it.
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
    fetch(request: Request) {
      // To Bun, a connection that waits for a long run is idle.
      server.timeout(request, 0);
      return fetch(request);
    },
  });
  return { port: server.port, stop: () => stopOnBun(server) };
}

/** Its own gentle stop waits for ever on a connection that has sent half of a request's headers. */
async function stopOnBun(server: BunServer): Promise<void> {
  let hasStopped = false;
  server.stop().then(() => (hasStopped = true));
  for (let quiet = 0; !hasStopped && quiet < LAST_BYTES_MS; quiet = server.pendingRequests > 0 ? 0 : quiet + 10)
    await new Promise((resolve) => setTimeout(resolve, 10));
  void server.stop(true);
}

interface BunServer {
  readonly port: number;
  timeout(request: Request, seconds: number): void;
  readonly pendingRequests: number;
  stop(closesConnections?: boolean): Promise<void>;
}

async function listenOnDeno(fetch: Fetch, hostname: string, port: number): Promise<Listening> {
  const { Deno: deno } = globalThis as unknown as { Deno: { serve(options: object, handler: Fetch): DenoServer } };
  const server = deno.serve({ hostname, port, onListen() {} }, fetch);
  return { port: server.addr.port, stop: () => server.shutdown() };
}

async function listenOnNode(fetch: Fetch, hostname: string, port: number): Promise<Listening> {
  const [{ createServer }, { getRequestListener }] = await Promise.all([
    import("node:http"),
    import("@hono/node-server"),
  ]);
  const answer = getRequestListener(fetch);
  let unsent = 0;
  let onAllSent: (() => void) | undefined;
  const onSent = () => --unsent === 0 && onAllSent?.();
  const server = createServer({ keepAliveTimeout: IDLE_SECONDS * 1000 }, (incoming, outgoing) => {
    unsent++;
    answer(incoming, outgoing.on("close", onSent));
  });
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(port, hostname, resolve));
  return {
    port: (server.address() as AddressInfo).port,
    async stop() {
      // To `close`, a connection is idle once its response is written, although most of that may be unsent.
      if (unsent > 0) await new Promise<void>((resolve) => (onAllSent = resolve));
      server.close().closeAllConnections();
    },
  };
}

export async function listen(fetch: Fetch, hostname: string, port: number): Promise<Listening> {
  try {
    return await { bun: listenOnBun, deno: listenOnDeno, node: listenOnNode }[hostName](fetch, hostname, port);
  } catch (cause) {
    throw new TenonError("UNAVAILABLE", `Cannot listen on port ${port} of ${hostname}: ${messageOf(cause)}`, { cause });
  }
}
