// A native thread wakes the event loop by writing a byte to a socket, or on Windows a named pipe, that is read here.
import type { Socket } from "node:net";
import { net, timers } from "../base/builtins.ts";
import { doesDenoGrant } from "../base/places.ts";
import { isWindows } from "../base/system.ts";
import { pause, step, type Task } from "../base/task.ts";
import { lasting } from "./lasting.ts";
import { checkStatus, hostName, shim } from "./shim.ts";

export interface Sleeper {
  /** This is called after any wake-up, which may have been meant for another sleeper. */
  wake(): void;
}

export interface Watcher {
  /** This is called when any link has ended. */
  hearNews(): void;
}

interface Alarm {
  readonly descriptor: number;
  arm(): void;
  disarm(): void;
}

const sleepers = lasting("sleepers", () => new Set<Sleeper>());
const watchers = lasting("watchers", () => new Set<WeakRef<Watcher>>());
let alarm: Alarm | undefined;
let news: Alarm | undefined;

function wakeAll(): void {
  // This goes through a copy, because a sleeper that starts its next job joins the set again.
  for (const sleeper of [...sleepers]) sleeper.wake();
}

function tellAll(): void {
  for (const watcher of [...watchers]) {
    if (watcher.deref()) watcher.deref()?.hearNews();
    else watchers.delete(watcher);
  }
}

function openSocket(fd: number): Socket {
  // Before 1.5, Bun accepts a descriptor in the constructor and never reads it.
  if (hostName === "bun") return new (net().Socket)().connect({ fd } as never);
  return new (net().Socket)({ fd, readable: true, writable: false });
}

function polledAlarm(onWake: () => void): Alarm {
  let timer: ReturnType<typeof setInterval>;
  return {
    descriptor: -1,
    arm: () => (timer = timers().setInterval(onWake, 1)),
    disarm: () => timers().clearInterval(timer),
  };
}

function socketAlarm(socket: Socket, descriptor: number, onWake: () => void): Alarm {
  socket.on("data", onWake).unref();
  return { descriptor, arm: () => socket.ref(), disarm: () => socket.unref() };
}

/** Should the connection fail, the alarm polls. */
function pipeAlarm(number: number, descriptor: number, onWake: () => void): Alarm {
  // A wake-up that came before the connection is lost.
  const pipe = net().connect(`\\\\.\\pipe\\tenon-${number}`, onWake);
  let current = socketAlarm(pipe, descriptor, onWake);
  let isArmed = false;
  pipe.on("error", () => {
    current = polledAlarm(onWake);
    if (isArmed) current.arm();
  });
  return {
    descriptor,
    arm() {
      isArmed = true;
      current.arm();
    },
    disarm() {
      isArmed = false;
      current.disarm();
    },
  };
}

function createAlarm(onWake: () => void): Alarm {
  // Deno wants these for a pipe, and at a terminal it would stop to ask.
  if (isWindows && ["write", "net"].some((name) => doesDenoGrant({ name }) === false)) return polledAlarm(onWake);
  const ends = new Int32Array(new ArrayBuffer(8));
  checkStatus(shim().tenon_wake_open(new Uint8Array(ends.buffer)));
  try {
    return isWindows ? pipeAlarm(ends[0], ends[1], onWake) : socketAlarm(openSocket(ends[0]), ends[1], onWake);
  } catch {
    // Older Denos cannot read a descriptor at all.
    return polledAlarm(onWake);
  }
}

/** Says whether a processor is spare, so that this thread may wait awake for a job that it has started. */
export function maySpin(): boolean {
  return shim().tenon_may_spin() === 1;
}

/** A job is given this descriptor before its sleeper is added. */
export function wakeDescriptor(): number {
  alarm ??= lasting("alarm", () => createAlarm(wakeAll));
  return alarm.descriptor;
}

/** This takes the first job's set-up in short steps. A blocking task needs none. */
export function* prepareToWake(): Task<void> {
  for (const prepare of alarm ? [] : [net, wakeDescriptor]) {
    yield* step<unknown>(
      () => {},
      async () => prepare(),
    );
    yield* pause();
  }
}

/** A link is given this descriptor before its watcher is added. */
export function newsDescriptor(): number {
  news ??= lasting("news", () => createAlarm(tellAll));
  return news.descriptor;
}

/** Watching keeps neither the watcher nor the process alive. */
export function addWatcher(watcher: WeakRef<Watcher>): void {
  watchers.add(watcher);
}

export function removeWatcher(watcher: WeakRef<Watcher>): void {
  watchers.delete(watcher);
}

/** The process stays alive while anything sleeps. */
export function addSleeper(sleeper: Sleeper): void {
  if (sleepers.size === 0) alarm?.arm();
  sleepers.add(sleeper);
}

export function removeSleeper(sleeper: Sleeper): void {
  if (sleepers.delete(sleeper) && sleepers.size === 0) alarm?.disarm();
}
