// Where a model runs: in this process, or in a service.

import { os, path } from "../../../base/builtins.ts";
import { HUNG_AFTER_MS } from "../../../base/cancellation.ts";
import { between, checkFields, checkPath, LONGEST_TIMEOUT } from "../../../base/check.ts";
import { about, invalid } from "../../../base/error.ts";
import { noteLog } from "../../../base/log.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { Task } from "../../../base/task.ts";
import { LocalSession } from "../../../ffi/local-session.ts";
import { checkHasServices, hasServices } from "../../../ffi/platforms.ts";
import type { Session } from "../../../ffi/session.ts";
import { findLauncher } from "../../../ffi/shim.ts";
import type { Backend } from "../../backends/descriptor.ts";
import { platformProblem } from "../../backends/runtime.ts";

const remoteSessions = onDemand<typeof import("../../../ffi/remote-session.ts")>(import.meta.url, () =>
  require("../../../ffi/remote-session.ts"),
);
const isolatedSessions = onDemand<typeof import("../../../ffi/isolated-session.ts")>(import.meta.url, () =>
  require("../../../ffi/isolated-session.ts"),
);

/** A Unix socket's address holds this much on macOS; Linux takes four more. */
const LONGEST_SOCKET_PATH = 103;

/** Options of `implementation: "remote"`. */
export interface RemoteOptions {
  /**
   * The socket of a `tenon service`, as a path of at most 103 bytes. Without this, the model gets a private service.
   *
   * `true` is the default socket: `tenon.sock` in `XDG_RUNTIME_DIR`, or else `tenon-UID.sock` in the temporary folder.
   */
  socket?: string | true;
  /**
   * The most milliseconds for any one `init`, `load`, run or `close`, after which the interpreter is unusable. There is
   * no limit by default.
   *
   * A run that has timed out gets 1 s to stop in a private service, and 10 s in a shared one. Its process is then
   * killed.
   */
  timeout?: number;
}

function defaultSocket(): string {
  const folder = process.env.XDG_RUNTIME_DIR;
  const { isAbsolute, join } = path();
  return folder && isAbsolute(folder)
    ? join(folder, "tenon.sock")
    : join(os().tmpdir(), `tenon-${process.getuid?.()}.sock`);
}

export function checkSocket(value: unknown, name: string): string {
  const socket = value === true ? defaultSocket() : checkPath(value, name);
  const { length } = new TextEncoder().encode(socket);
  if (length <= LONGEST_SOCKET_PATH) return socket;
  throw invalid(`A socket's path has at most ${LONGEST_SOCKET_PATH} bytes, and ${socket} has ${length}`);
}

export function checkRemoteOptions(value: unknown): RemoteOptions {
  return checkFields<RemoteOptions>(value, "remote", { socket: checkSocket, timeout: between(1, LONGEST_TIMEOUT) });
}

/** `remote` is checked, or undefined for this process. */
export function* openSession(backend: string, remote: RemoteOptions | undefined): Task<Session> {
  if (!remote) return new LocalSession(backend);
  checkHasServices();
  const address = remote.socket ? { socket: remote.socket as string } : { launcher: yield* findLauncher() };
  return yield* remoteSessions().RemoteSession.open(backend, address, remote.timeout ?? Number.POSITIVE_INFINITY);
}

/** This is asked for a model that would by default get a process of its own. Where it cannot, the log says so. */
export function canIsolate(backend: Backend): boolean {
  if (hasServices()) return true;
  const warning = `${backend.title} can crash, which would end this process: on Windows a model cannot have its own`;
  if (!platformProblem(backend)) noteLog("warning", "tenon", `${warning}. implementation: "local" accepts that`);
  return false;
}

/** Opens a session in a process of its own, which is replaced after a crash. */
export function* openIsolatedSession({ name, title }: Backend): Task<Session> {
  checkHasServices();
  try {
    const remote = yield* remoteSessions().RemoteSession.open(
      name,
      { launcher: yield* findLauncher() },
      Number.POSITIVE_INFINITY,
    );
    return new (isolatedSessions().IsolatedSession)(remote, title, HUNG_AFTER_MS);
  } catch (error) {
    throw about(`${title} can crash, so it needs a process of its own, unless implementation is "local"`, error);
  }
}
