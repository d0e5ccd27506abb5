// Runs another program, with no shell.
import { childProcess, fs, path } from "./builtins.ts";
import { codeOf, messageOf } from "./error.ts";
import { isPermitted } from "./places.ts";
import { windowsProgram, windowsVariable } from "./programs.ts";
import { withoutUrlSecrets } from "./secrets.ts";
import { isWindows } from "./system.ts";
import { step, type Task } from "./task.ts";

export interface ExecuteOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Ends the program and all that it started. Only for a task that does not block, as is `onOutput`. */
  readonly signal?: AbortSignal;
  readonly onOutput?: (text: string) => void;
  /** Gives the program our stderr as its stdout, so that it can draw its own progress. */
  readonly showsOutput?: boolean;
}

interface Outcome {
  readonly error?: unknown;
  readonly ending: string | number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** A command from a variable such as CC, which may hold flags too. A path with spaces is in double quotes, or alone. */
export function commandIn(variable: string, otherwise: string): string[] {
  const text = process.env[variable]?.trim() || otherwise;
  if (/\s/.test(text) && isPermitted(text) && fs().existsSync(text)) return [text];
  return (text.match(/(?:"[^"]*"|\S)+/g) as string[]).map((word) => word.replace(/"([^"]*)"/g, "$1"));
}

function settingsOf({ cwd, env, showsOutput }: ExecuteOptions) {
  return {
    cwd,
    windowsHide: true,
    env: { ...process.env, NO_COLOR: "1", ...env },
    stdio: ["ignore", showsOutput ? 2 : "pipe", "pipe"] as ["ignore", "pipe", "pipe"],
  };
}

function runBlocking([command, ...args]: readonly string[], options: ExecuteOptions): Outcome {
  const result = childProcess().spawnSync(command, args, {
    ...settingsOf(options),
    encoding: "utf8",
    maxBuffer: 1 << 26,
  });
  return {
    error: result.error,
    ending: result.signal ?? result.status,
    stdout: result.stdout ?? "",
    stderr: result.stderr ?? "",
  };
}

/** Elsewhere than on Windows, the process leads a group. */
function stopWithChildren(pid: number): void {
  try {
    if (!isWindows) return void process.kill(-pid, "SIGTERM");
    const taskkill = path().join(windowsVariable("SystemRoot") as string, "System32/taskkill.exe");
    runBlocking([taskkill, "/F", "/T", "/PID", `${pid}`], {});
  } catch {
    // It has ended by itself.
  }
}

function runWithoutBlocking([command, ...args]: readonly string[], options: ExecuteOptions): Promise<Outcome> {
  const { signal, onOutput } = options;
  const child = childProcess().spawn(command, args, {
    ...settingsOf(options),
    detached: signal !== undefined && !isWindows,
  });
  const output = { stdout: "", stderr: "" };
  child.stdout?.setEncoding("utf8").on("data", (text) => {
    output.stdout += text;
    onOutput?.(text);
  });
  child.stderr?.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const stop = () => stopWithChildren(child.pid as number);
  signal?.addEventListener("abort", stop);
  return new Promise<Outcome>((resolve) => {
    child.on("error", (error) => resolve({ error, ending: null, ...output }));
    child.on("close", (code, killer) => resolve({ ending: killer ?? code, ...output }));
  }).finally(() => signal?.removeEventListener("abort", stop));
}

/** Returns its stdout. A program that is not there throws the system's error, whose code is ENOENT. */
export function* execute(command: readonly string[], options: ExecuteOptions = {}): Task<string> {
  options.signal?.throwIfAborted();
  const words = isWindows ? [windowsProgram(command[0]), ...command.slice(1)] : command;
  const { error, ending, stdout, stderr } = yield* step(
    () => runBlocking(words, options),
    () => runWithoutBlocking(words, options),
  );
  options.signal?.throwIfAborted();
  if (codeOf(error) === "ENOENT") throw error;
  if (!error && ending === 0) return stdout;
  // A package's client may print its registry's password.
  const ends = [stdout, stderr].map((text) => withoutUrlSecrets(text).trim().slice(-2000));
  const reason = error ? messageOf(error) : ends.join("\n").trim();
  throw new Error(`${command[0]} failed: ${reason || `it ended with ${ending}`}`);
}
