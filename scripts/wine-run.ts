// Runs a Windows program under Wine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { withoutWineNoise } from "../test/windows.ts";
import { ownWine, WINE } from "./wine-setup.ts";

const POLL_MS = 100;

/** Wine's drive Z: is the root. */
export const windowsPath = (path: string): string => `Z:${resolve(path).replaceAll("/", "\\")}`;

export interface WineOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Gets the output as it comes. */
  readonly onOutput?: (stream: "stdout" | "stderr", bytes: Uint8Array) => void;
  /** Aborting it is like Ctrl-C. */
  readonly interrupt?: AbortSignal;
  readonly timeout?: number;
}

export interface WineOutcome {
  /** Only the low byte of Windows' exit code. It is null if the program was killed. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

let variables: NodeJS.ProcessEnv | undefined;

/** Node cannot write to a Unix pipe under Wine, so the output goes to files, which are followed. */
export async function runUnderWine(command: readonly string[], options: WineOptions = {}): Promise<WineOutcome> {
  variables ??= ownWine();
  const folder = mkdtempSync(join(tmpdir(), "tenon-wine-"));
  const logs = (["stdout", "stderr"] as const).map((stream) => {
    const file = join(folder, stream);
    return { stream, writer: openSync(file, "a"), reader: openSync(file, "r"), pieces: [] as Uint8Array[] };
  });
  rmSync(folder, { recursive: true });
  const follow = (): void => {
    for (const { stream, reader, pieces } of logs) {
      const bytes = readFileSync(reader);
      if (bytes.length === 0) continue;
      pieces.push(bytes);
      options.onOutput?.(stream, bytes);
    }
  };
  const child = spawn(WINE, command, {
    cwd: options.cwd,
    env: { ...process.env, ...variables, ...options.env },
    stdio: ["ignore", ...logs.map(({ writer }) => writer)],
    timeout: options.timeout,
    killSignal: "SIGKILL",
  });
  options.interrupt?.addEventListener("abort", () => child.kill("SIGINT"));
  const timer = setInterval(follow, POLL_MS);
  try {
    const [status] = await once(child, "exit");
    follow();
    const [stdout, stderr] = logs.map(({ pieces }) => Buffer.concat(pieces).toString());
    return { status, stdout, stderr: withoutWineNoise(stderr) };
  } finally {
    clearInterval(timer);
    for (const { writer, reader } of logs) for (const descriptor of [writer, reader]) closeSync(descriptor);
  }
}
