// How a native thread wakes the event loop: it writes a byte to a socket that is read here.
import type { Socket } from "node:net";
import { net, timers } from "../base/builtins.ts";
import { checkStatus, hostName, shim } from "./shim.ts";

export interface Sleeper {
  /** Called after any wake-up, which may have been meant for another sleeper. */
  wake(): void;
}

interface Alarm {
  readonly descriptor: number;
  arm(): void;
  disarm(): void;
}

const sleepers = new Set<Sleeper>();
let alarm: Alarm | undefined;

function wakeAll(): void {
  // A copy, because a sleeper that starts its next job joins the set again.
  for (const sleeper of [...sleepers]) sleeper.wake();
}

function openSocket(fd: number): Socket {
  // Before 1.5, Bun accepts a descriptor in the constructor and never reads it.
  if (hostName === "bun") return new (net().Socket)().connect({ fd } as never);
  return new (net().Socket)({ fd, readable: true, writable: false });
}

function createAlarm(): Alarm {
  const descriptors = new Int32Array(new ArrayBuffer(8));
  checkStatus(shim().tenon_wake_open(new Uint8Array(descriptors.buffer)));
  try {
    const socket = openSocket(descriptors[0]).on("data", wakeAll).unref();
    return { descriptor: descriptors[1], arm: () => socket.ref(), disarm: () => socket.unref() };
  } catch {
    // Older Denos cannot read a descriptor at all.
    let timer: ReturnType<typeof setInterval>;
    return {
      descriptor: -1,
      arm: () => (timer = timers().setInterval(wakeAll, 1)),
      disarm: () => timers().clearInterval(timer),
    };
  }
}

/** The descriptor to give a job, before adding its sleeper. */
export function wakeDescriptor(): number {
  alarm ??= createAlarm();
  return alarm.descriptor;
}

/** The process stays alive while anything sleeps. */
export function addSleeper(sleeper: Sleeper): void {
  if (sleepers.size === 0) alarm?.arm();
  sleepers.add(sleeper);
}

export function removeSleeper(sleeper: Sleeper): void {
  if (sleepers.delete(sleeper) && sleepers.size === 0) alarm?.disarm();
}
