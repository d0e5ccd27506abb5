import type { Connection } from "../connection.ts";

export type Fetch = (request: Request, connection: Connection) => Promise<Response>;

/** A host's own HTTP server, which is listening. */
export interface HostServer {
  readonly port: number;
  /** Counts what clients have begun, so it stands still when nothing new comes. */
  readonly arrivals: number;
  /** Whether an answer that has not been dropped may be partly unsent. */
  readonly hasUnsent: boolean;
  /** Stops listening, and resolves once every connection has ended. */
  close(): Promise<void>;
  closeAllConnections(): void;
}

/** Longer than proxies keep an idle connection, so that they never send on one that is being closed. */
export const IDLE_SECONDS = 120;
