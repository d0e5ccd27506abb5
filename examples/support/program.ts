import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import { watchDownloads } from "../../src/api/model/progress.ts";
import { showProgress } from "../../src/cli/progress.ts";

export type Flags = Record<string, string | undefined>;

/** Runs an example with its flags and operands, and shows a failure as one message. */
export async function program(
  usage: string,
  names: string[],
  main: (flags: Flags, operands: string[]) => Promise<void>,
): Promise<void> {
  // npm runs scripts in the project's folder; paths are meant from where the user typed.
  if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  // This is the `tenon` command's bar. A program of your own gives `onProgress` to `Interpreter.open`.
  watchDownloads(showProgress);
  const options: ParseArgsOptionsConfig = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  try {
    const { values, positionals } = parseArgs({
      options: { ...options, help: { type: "boolean" } },
      allowPositionals: true,
    });
    if (values.help) console.log(`Usage: ${usage}`);
    else await main(values as Flags, positionals);
  } catch (error) {
    console.error((error as Error).message);
    process.exitCode = 1;
  }
}
