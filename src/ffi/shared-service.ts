// The shared service is native code (shim/remote), which takes this process's place.
import { about } from "../base/error.ts";
import { runTask } from "../base/task.ts";
import { FUSED_RUN } from "../ffi/protocol.ts";
import { checkHandle, cString, errorFor, findLauncher, shim } from "../ffi/shim.ts";

export interface ServiceSettings {
  readonly socket: string;
  readonly slots: number;
  readonly fusesRuns: boolean;
}

function listen(socket: string): number {
  try {
    return checkHandle(shim().tenon_service_listen(cString(socket)));
  } catch (error) {
    throw about(`Cannot listen at ${socket}`, error);
  }
}

/** Clients can connect by the time that `onListening` is called. */
export async function becomeService(
  { socket, slots, fusesRuns }: ServiceSettings,
  onListening: () => Promise<void>,
): Promise<never> {
  const launcher = await runTask(findLauncher());
  const listener = listen(socket);
  await onListening();
  throw errorFor(
    shim().tenon_service_become(cString(launcher), cString(socket), listener, slots, fusesRuns ? FUSED_RUN : 0),
  );
}
