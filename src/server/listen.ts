// Listens with each host's own HTTP server, and stops so that every client that has asked gets an answer.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, TenonError } from "../base/error.ts";
import { hostName } from "../ffi/shim.ts";
import type { Server } from "./handler.ts";
import { listenOnBun } from "./hosts/bun.ts";
import { listenOnDeno } from "./hosts/deno.ts";
import type { Fetch, HostServer } from "./hosts/host.ts";
import { listenOnNode } from "./hosts/node.ts";
import { nextTurn } from "./slices.ts";

export interface Listening {
  readonly port: number;
  /** Call it once the server has drained. It resolves once the answers have been sent, and nothing listens. */
  stop(): Promise<void>;
}

const LISTENERS = { bun: listenOnBun, deno: listenOnDeno, node: listenOnNode };
const POLL_MS = 20;
/** A stop waits for this long a pause in new requests, but only for so long. */
const PAUSE_MS = 60;
const LAST_ARRIVALS_MS = 1000;
/** For what the system has yet to send or deliver, before connections are cut. */
const LAST_BYTES_MS = 500;

/** Under load, connections wait in the system's queue, and closing the port would reset them. */
async function untilNoneArrive(host: HostServer): Promise<void> {
  for (let [waited, quiet] = [0, 0]; quiet < PAUSE_MS && waited < LAST_ARRIVALS_MS; waited += POLL_MS) {
    const before = host.arrivals;
    await sleep(POLL_MS).then(nextTurn);
    quiet = host.arrivals === before ? quiet + POLL_MS : 0;
  }
}

async function untilAllSent(
  closed: Promise<void>,
  host: HostServer,
  server: Server,
  stallTimeout: number,
): Promise<void> {
  let isClosed = false;
  closed.then(() => (isClosed = true));
  // A host waits for ever on a connection that is idle, or has sent half of a request's headers.
  for (let quiet = 0; !isClosed && quiet < (host.hasUnsent ? stallTimeout : LAST_BYTES_MS); ) {
    await sleep(POLL_MS);
    quiet = server.pendingBytes > 0 ? 0 : quiet + POLL_MS;
  }
}

export async function listen(server: Server, hostname: string, port: number, stallTimeout: number): Promise<Listening> {
  // While the port is closing, refusals wait. A client that got one would come straight back, and never let the queue empty.
  let closing: Promise<{ closed: Promise<void> }> | undefined;
  const fetch: Fetch = (request, connection) =>
    closing ? closing.then(() => server.fetch(request, connection)) : server.fetch(request, connection);
  const host = await LISTENERS[hostName](fetch, hostname, port).catch((cause) => {
    throw new TenonError("UNAVAILABLE", `Cannot listen on port ${port} of ${hostname}: ${messageOf(cause)}`, { cause });
  });
  return {
    port: host.port,
    async stop() {
      const { closed } = await (closing = untilNoneArrive(host).then(() => ({ closed: host.close() })));
      await untilAllSent(closed, host, server, stallTimeout);
      host.closeAllConnections();
    },
  };
}
