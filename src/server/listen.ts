// Listens with each host's own HTTP server, and stops so that every client that has asked gets an answer.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, TenonError } from "../base/error.ts";
import { hostName } from "../ffi/shim.ts";
import type { Server } from "./handler.ts";
import { listenOnBun } from "./hosts/bun.ts";
import { listenOnDeno } from "./hosts/deno.ts";
import type { Fetch, HostServer } from "./hosts/host.ts";
import { listenOnNode } from "./hosts/node.ts";

export interface Listening {
  readonly port: number;
  /** Call it once the server has drained. It resolves once the answers have been sent, and nothing listens. */
  stop(): Promise<void>;
}

const POLL_MS = 20;
/** The most that a stop waits for a pause in new requests, each of which is refused. */
const LAST_ARRIVALS_MS = 1000;
/** For what the system has yet to send or deliver, before connections are cut. */
const LAST_BYTES_MS = 500;

async function stop(host: HostServer, server: Server, stallTimeout: number): Promise<void> {
  // Under load, requests wait in the system's buffers, and closing the port would reset their connections.
  for (let [waited, before] = [0, -1]; host.arrivals !== before && waited < LAST_ARRIVALS_MS; waited += POLL_MS) {
    before = host.arrivals;
    await sleep(POLL_MS);
  }
  let isClosed = false;
  host.close().then(() => (isClosed = true));
  // A host waits for ever on a connection that is idle, or has sent half of a request's headers.
  for (let quiet = 0; !isClosed && quiet < (host.hasUnsent ? stallTimeout : LAST_BYTES_MS); ) {
    await sleep(POLL_MS);
    quiet = server.pendingBytes > 0 ? 0 : quiet + POLL_MS;
  }
  host.closeAllConnections();
}

export async function listen(server: Server, hostname: string, port: number, stallTimeout: number): Promise<Listening> {
  const fetch: Fetch = (request, connection) => server.fetch(request, connection);
  try {
    const host = await { bun: listenOnBun, deno: listenOnDeno, node: listenOnNode }[hostName](fetch, hostname, port);
    return { port: host.port, stop: () => stop(host, server, stallTimeout) };
  } catch (cause) {
    throw new TenonError("UNAVAILABLE", `Cannot listen on port ${port} of ${hostname}: ${messageOf(cause)}`, { cause });
  }
}
