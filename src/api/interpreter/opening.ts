// What `Interpreter.open` takes beyond a config: a signal, and a listener for its downloads.
import { type Cancellation, readCancellation, watchCancellation } from "../../base/cancellation.ts";
import { copyOptions } from "../../base/check.ts";
import { runTask, runTaskSync, step, type Task } from "../../base/task.ts";
import type { DownloadOptions } from "../model/progress.ts";
import { type Config, configOptions } from "./config.ts";
import type { NativeRunner } from "./native/runner.ts";

/** Options of `Interpreter.open`: a {@link Config}, with a signal and a listener for that call alone. */
export interface OpenOptions extends Config, DownloadOptions {}

export function openOptions(): string[] {
  return [...configOptions(), "signal", "onProgress"];
}

/** Throws if the signal has been aborted. `config` and `onProgress` are still to be checked. */
export function readOpenOptions(value: unknown): { config: unknown; onProgress: unknown; cancellation: Cancellation } {
  const { signal, onProgress, ...config } = copyOptions(value, openOptions(), "The config");
  return { config, onProgress, cancellation: readCancellation(signal, undefined) };
}

/** An abort rejects at once. A vendor that cannot be stopped finishes its load first, and the model is then closed. */
function loadUnlessAborted(runner: NativeRunner, cancellation: Cancellation): Promise<NativeRunner> {
  return new Promise((resolve, reject) => {
    const abandon = (reason: unknown): void => {
      reject(reason);
      runner.close().catch(() => {});
    };
    const stopWatching = watchCancellation(cancellation, abandon);
    const finish = (): void => {
      stopWatching();
      resolve(runner);
    };
    runTask(runner.advance("load")).then(finish, (error) => {
      stopWatching();
      abandon(error);
    });
  });
}

export function openRunner(runner: NativeRunner, cancellation: Cancellation): Task<NativeRunner> {
  if (!cancellation.signal) return runner.open();
  return step(
    () => runTaskSync(runner.open()),
    () => loadUnlessAborted(runner, cancellation),
  );
}
