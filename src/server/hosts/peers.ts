// Asks the system which clients are still connected, for a host that does not say.
import { shim } from "../../ffi/shim.ts";

/** One survey serves every request, since it looks at all of the process's sockets. */
const SURVEY_EVERY_MS = 200;

/** It has a bit for each port. */
const connectedPorts = new Uint8Array(2 ** 16 / 8);
let surveyedAt = 0;
let isKnown = false;

/** `connectedAt` is a time of `performance.now()` by which the client at `port` had connected. */
export function hasPeerLeft(port: number, connectedAt: number): boolean {
  const now = performance.now();
  if (now - Math.max(surveyedAt, connectedAt) >= SURVEY_EVERY_MS) {
    surveyedAt = now;
    isKnown = shim().tenon_connected_ports(connectedPorts) === 1;
  }
  return isKnown && surveyedAt > connectedAt && (connectedPorts[port >> 3] & (1 << (port & 7))) === 0;
}
