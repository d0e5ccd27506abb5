// This replaces the global Request and Response with lighter ones.
import type { IncomingMessage, ServerResponse } from "node:http";
import { type AddressInfo, Server } from "node:net";
import type { Connection, Receiver } from "../connection.ts";
import { type Fetch, type HostServer, IDLE_SECONDS } from "./host.ts";

/** Node's own 511 overflows in a burst, since it accepts one connection in each turn of the event loop. */
const BACKLOG = 4096;

/** It reads Node's own stream, since a standard one over that costs more than a small inference. */
class NodeConnection implements Connection {
  readonly #incoming: IncomingMessage;
  readonly #outgoing: ServerResponse;

  constructor(incoming: IncomingMessage, outgoing: ServerResponse) {
    this.#incoming = incoming;
    this.#outgoing = outgoing;
  }

  receive({ onPiece, onEnd, onError }: Receiver): void {
    this.#incoming.on("data", onPiece).on("end", onEnd).on("error", onError);
  }

  startAnswer(): () => void {
    return () => this.#outgoing.destroy();
  }
}

export async function listenOnNode(fetch: Fetch, hostname: string, port: number): Promise<HostServer> {
  const [{ createServer }, { getRequestListener }] = await Promise.all([
    import("node:http"),
    import("@hono/node-server"),
  ]);
  const answer = getRequestListener((request, { incoming, outgoing }) =>
    fetch(request, new NodeConnection(incoming as IncomingMessage, outgoing as ServerResponse)),
  );
  let [requests, connections, unsent] = [0, 0, 0];
  const onSent = () => unsent--;
  // The handler drops a body that stalls, and Node would also drop one that is only slow.
  const options = { keepAliveTimeout: IDLE_SECONDS * 1000, requestTimeout: 0, headersTimeout: 60_000 };
  const server = createServer(options, (incoming, outgoing) => {
    requests++;
    unsent++;
    answer(incoming, outgoing.on("close", onSent));
  }).on("connection", () => connections++);
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(port, hostname, BACKLOG, resolve));
  return {
    port: (server.address() as AddressInfo).port,
    get arrivals() {
      return requests + connections;
    },
    get hasUnsent() {
      return unsent > 0;
    },
    // HTTP's own `close` would cut those whose request is still unread, or whose answer is written but unsent.
    close: () => new Promise((resolve) => Server.prototype.close.call(server, () => resolve())),
    closeAllConnections: () => server.closeAllConnections(),
  };
}
