// How a native thread wakes the event loop: it writes a byte to a socket that is read here.
import type { Socket } from "node:net";
import { net } from "../base/builtins.ts";
import { checkStatus, shim } from "./shim.ts";

export interface Sleeper {
  /** Called after any wake-up, which may have been meant for another sleeper. */
  wake(): void;
}

const sleepers = new Set<Sleeper>();
let socket: Socket | undefined;
let writer = -1;

function wakeAll(): void {
  // A copy, because a sleeper that starts its next job joins the set again.
  for (const sleeper of [...sleepers]) sleeper.wake();
}

/** The descriptor to give a job. */
export function wakeDescriptor(): number {
  if (socket) return writer;
  const descriptors = new Int32Array(new ArrayBuffer(8));
  checkStatus(shim().tenon_wake_open(new Uint8Array(descriptors.buffer)));
  socket = new (net().Socket)({ fd: descriptors[0], readable: true, writable: false });
  socket.on("data", wakeAll).unref();
  writer = descriptors[1];
  return writer;
}

/** The process stays alive while anything sleeps. */
export function addSleeper(sleeper: Sleeper): void {
  if (sleepers.size === 0) socket?.ref();
  sleepers.add(sleeper);
}

export function removeSleeper(sleeper: Sleeper): void {
  if (sleepers.delete(sleeper) && sleepers.size === 0) socket?.unref();
}
