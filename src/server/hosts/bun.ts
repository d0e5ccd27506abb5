import { StandardConnection } from "../connection.ts";
import { type Fetch, type HostServer, IDLE_SECONDS } from "./host.ts";

interface BunServer {
  readonly port: number;
  timeout(request: Request, seconds: number): void;
  readonly pendingRequests: number;
  stop(closesConnections?: boolean): Promise<void>;
}

export async function listenOnBun(fetch: Fetch, hostname: string, port: number): Promise<HostServer> {
  let [arrivals, beingCut] = [0, 0];
  class BunConnection extends StandardConnection {
    /** Bun can close a connection only by a timeout, which it checks every few seconds. */
    override startAnswer(): () => void {
      return () => {
        beingCut++;
        this.request.signal.addEventListener("abort", () => beingCut--);
        server.timeout(this.request, 1);
      };
    }
  }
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
      arrivals++;
      // To Bun, a connection that waits for a long run is idle.
      server.timeout(request, 0);
      return fetch(request, new BunConnection(request));
    },
  });
  return {
    port: server.port,
    get arrivals() {
      return arrivals;
    },
    get hasUnsent() {
      return server.pendingRequests > beingCut;
    },
    close: () => server.stop(),
    closeAllConnections: () => void server.stop(true),
  };
}
