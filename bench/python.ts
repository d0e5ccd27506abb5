// A peer in Python: a child process that takes its turn in each round and times itself.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";

export interface PythonPeer {
  /** Returns the milliseconds for one call, and the sum of the values that it printed. */
  ask(request: string): Promise<[time: number, answer: number]>;
  end(): void;
}

export function startPython(python: string, script: string, ...rest: string[]): PythonPeer {
  const args = [join(import.meta.dirname, script), ...rest];
  const child = spawn(python, args, { stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async ask(request) {
      child.stdin.write(`${request}\n`);
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (!line.value.startsWith("RESULT ")) continue;
        const [time, ...values]: number[] = JSON.parse(line.value.slice("RESULT ".length));
        return [time, values.reduce((a, b) => a + b)];
      }
      throw new Error(`Python stopped. Run it yourself to see why: ${python} ${args.join(" ")}`);
    },
    end: () => child.stdin.end(),
  };
}
