import { type ParseArgsOptionsConfig, parseArgs } from "node:util";

type Flags = Record<string, string | undefined>;

/** Runs an example with its flags and operands, and shows a failure as one message. */
export async function program(
  usage: string,
  names: string[],
  main: (flags: Flags, operands: string[]) => Promise<void>,
): Promise<void> {
  // npm runs scripts in the project's folder; paths are meant from where the user typed.
  if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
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
