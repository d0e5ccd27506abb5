// Work is done in a scratch folder and then renamed into place. The folder's name says whose it is, so that the next
// process can remove what a killed one left, and never what a live one is using.
import { crypto, fs, os, path } from "./builtins.ts";
import { codeOf, messageOf } from "./error.ts";
import { isInUse, isLinux, isWindows } from "./system.ts";

const SCRATCH_NAME = /^\.tenon-partial-(\w+)-(\d+)-\w{6}$/;
const UNKNOWN_SYSTEM = "unknown";
const HOUR_MS = 3_600_000;
const [RETRY_MS, PATIENCE_MS] = [50, 2000];

/** A process id means the same only within one of these: a container on one machine, since that last started. */
function systemId(): string {
  try {
    const facts = isLinux
      ? fs().readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + fs().readlinkSync("/proc/self/ns/pid")
      : os().hostname();
    return crypto().createHash("sha256").update(facts).digest("hex").slice(0, 12);
  } catch {
    return UNKNOWN_SYSTEM;
  }
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

function isUnchangedFor(milliseconds: number, folder: string): boolean {
  const isOld = (name: string) => Date.now() - fs().lstatSync(path().join(folder, name)).mtimeMs > milliseconds;
  return isOld("") && fs().readdirSync(folder, { recursive: true, encoding: "utf8" }).every(isOld);
}

function isAbandoned(folder: string): boolean {
  const [, system, pid] = SCRATCH_NAME.exec(path().basename(folder)) ?? [];
  if (!system) return false;
  if (system === UNKNOWN_SYSTEM || system !== systemId()) return isUnchangedFor(HOUR_MS, folder);
  // After a day, the id is another process's.
  return hasEnded(Number(pid)) || isUnchangedFor(24 * HOUR_MS, folder);
}

/** These folders are finished with, and have a file that Windows would not yet let go. */
const lingering = new Set<string>();

function removeLingering(): void {
  for (const folder of lingering) removeScratch(folder);
}

/** Removes a file or a folder, if it is there. */
export function removeTree(file: string): void {
  // Node's rmSync aborts the process on Windows when it fails on a path that the system's code page cannot spell.
  if (!isWindows) return void fs().rmSync(file, { recursive: true, force: true, maxRetries: 5 });
  try {
    if (!fs().lstatSync(file).isDirectory()) return void fs().unlinkSync(file);
    for (const name of fs().readdirSync(file)) removeTree(path().join(file, name));
    fs().rmdirSync(file);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}

/** A folder that is in use is tried again with the next scratch folder, and at exit. A later process removes the rest. */
export function removeScratch(folder: string): void {
  try {
    removeTree(folder);
    lingering.delete(folder);
  } catch (error) {
    if (!isInUse(codeOf(error))) throw error;
    lingering.add(folder);
    process.off("exit", removeLingering).on("exit", removeLingering);
  }
}

/** Renames. On Windows a virus scanner often holds a new file for a moment, so this waits for up to two seconds. */
export function moveIntoPlace(from: string, to: string): void {
  for (let waited = 0; ; waited += RETRY_MS) {
    try {
      fs().renameSync(from, to);
      return;
    } catch (error) {
      if (!isInUse(codeOf(error))) throw error;
      if (waited < PATIENCE_MS) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
      else throw Object.assign(error as Error, { message: `${messageOf(error)}. A running program may be using it` });
    }
  }
}

/** It never fails: what cannot be removed now is left for the next time. */
export function removeAbandonedScratch(parent: string): void {
  const attempt = (action: () => void): void => {
    try {
      action();
    } catch {
      // It is another user's, or another process is removing it too.
    }
  };
  attempt(() => {
    for (const name of fs().readdirSync(parent)) {
      const folder = path().join(parent, name);
      attempt(() => isAbandoned(folder) && removeScratch(folder));
    }
  });
}

/** Makes `parent` too. The caller removes the new folder. */
export function makeScratch(parent: string): string {
  fs().mkdirSync(parent, { recursive: true });
  removeLingering();
  removeAbandonedScratch(parent);
  return fs().mkdtempSync(path().join(parent, `.tenon-partial-${systemId()}-${process.pid}-`));
}

/** Writes a library or a program, which appears whole or not at all. */
export function writeExecutable(target: string, bytes: Uint8Array): void {
  const scratch = makeScratch(path().dirname(target));
  try {
    fs().writeFileSync(path().join(scratch, "file"), bytes, { mode: 0o755, flush: true });
    moveIntoPlace(path().join(scratch, "file"), target);
  } catch (error) {
    // Another process has written it too, and loaded it.
    if (!(isInUse(codeOf(error)) && fs().existsSync(target) && fs().readFileSync(target).equals(bytes))) throw error;
  } finally {
    removeScratch(scratch);
  }
}
