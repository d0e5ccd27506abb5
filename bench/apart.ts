// Times contenders in turns, each in a process of its own, which is stopped while it waits. So threads that spin after a
// run neither slow the next contender nor add to its CPU time, and each contender has its own peak memory.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { root } from "../scripts/hosts.ts";
import { mean, shuffled } from "./statistics.ts";

export interface Costs {
  /** A call took this many milliseconds in each round. */
  readonly times: readonly number[];
  /** These are a call's mean milliseconds, by the clock and on all of the process's threads. */
  readonly wall: number;
  readonly cpu: number;
  /** The process's resident memory reached this many megabytes, from its start to its last turn. */
  readonly peak: number;
  readonly answer: readonly number[];
}

export interface Schedule {
  readonly warmUps: number;
  readonly rounds: number;
  /** Gives the calls in a turn, from the time of the first contender's call in the last warm-up. That starts as Infinity. */
  callsFor(time: number, isWarmUp: boolean): number;
}

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** A program that answers as take-turns.ts does. */
class Rival {
  readonly #name: string;
  readonly #child: ChildProcess;
  readonly #lines: AsyncIterator<string>;
  readonly #closed: Promise<unknown>;
  #cpuSoFar = 0;

  constructor(name: string, [command, ...args]: readonly string[]) {
    const child = spawn(command, args, { cwd: root, stdio: ["pipe", "pipe", "inherit"] });
    this.#name = name;
    this.#child = child;
    this.#lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    this.#closed = new Promise((resolve) => child.on("close", resolve));
  }

  async ready(): Promise<void> {
    const [pid] = await this.#reply();
    if (pid !== this.#child.pid) throw new Error(`${this.#name} runs behind a launcher, so it cannot be stopped`);
  }

  /** The CPU time is all that the process has used since its last turn, so that nothing goes uncounted. */
  async turn(calls: number): Promise<{ wall: number; cpu: number }> {
    const [wall, cpuSoFar] = await this.#ask(String(calls));
    const cpu = cpuSoFar - this.#cpuSoFar;
    this.#cpuSoFar = cpuSoFar;
    return { wall: wall / calls, cpu: cpu / calls };
  }

  /** `getrusage` would not do, since its peak can be that of the parent. */
  peak(): number {
    const status = readFileSync(`/proc/${this.#child.pid}/status`, "utf8");
    return (Number(status.match(/^VmHWM:\s*(\d+)/m)?.[1]) * 1024) / 1e6;
  }

  answer(): Promise<number[]> {
    return this.#ask("answer");
  }

  async end(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#closed;
  }

  #ask(request: string): Promise<number[]> {
    this.#child.stdin?.write(`${request}\n`);
    this.#child.kill("SIGCONT");
    return this.#reply();
  }

  async #reply(): Promise<number[]> {
    for (let line = await this.#lines.next(); !line.done; line = await this.#lines.next()) {
      if (!line.value.startsWith("RESULT ")) continue;
      this.#child.kill("SIGSTOP");
      // JSON has null for a number that is not finite.
      return JSON.parse(line.value.slice("RESULT ".length)).map((value: number | null) => value ?? Number.NaN);
    }
    throw new Error(`The contender "${this.#name}" ended early`);
  }
}

/** Every contender makes the same number of calls, so those with a state must end with the same answer. */
export async function timeApart(
  commands: Record<string, readonly string[]>,
  { warmUps, rounds, callsFor }: Schedule,
): Promise<Record<string, Costs>> {
  const entries = Object.entries(commands).map(([name, command]) => ({
    name,
    rival: new Rival(name, command),
    turns: [] as { wall: number; cpu: number }[],
  }));
  const endAll = () => Promise.all(entries.map(({ rival }) => rival.end()));
  // A stopped process would never notice that its parent has gone.
  const interrupt = () => endAll().then(() => process.exit(1));
  for (const signal of ENDING_SIGNALS) process.on(signal, interrupt);
  try {
    await Promise.all(entries.map(({ rival }) => rival.ready()));
    let calls = callsFor(Infinity, true);
    for (let round = 0; round < warmUps + rounds; round++) {
      for (const { rival, turns } of shuffled(entries)) turns.push(await rival.turn(calls));
      if (round < warmUps) calls = callsFor(entries[0].turns[round].wall, round + 1 < warmUps);
    }
    const costs: Record<string, Costs> = {};
    for (const { name, rival, turns } of entries) {
      const timed = turns.slice(warmUps);
      const [times, cpu] = [timed.map(({ wall }) => wall), mean(timed.map(({ cpu }) => cpu))];
      costs[name] = { times, wall: mean(times), cpu, peak: rival.peak(), answer: await rival.answer() };
    }
    return costs;
  } finally {
    await endAll();
    for (const signal of ENDING_SIGNALS) process.off(signal, interrupt);
  }
}

/** Gives the command that runs another on one processor, which is the last that this process may use. */
export function onOneCore(command: readonly string[]): string[] {
  const [, last] = readFileSync("/proc/self/status", "utf8").match(/^Cpus_allowed_list:.*?(\d+)$/m) as string[];
  return ["taskset", "--cpu-list", last, ...command];
}
