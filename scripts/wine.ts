// usage: node scripts/wine.ts bun|deno|node|PROGRAM.exe [ARGUMENT…]
// Runs a Windows host or program under Wine, in the current folder. The arguments are the host's own.
// npm and Python are on its PATH, as in `node scripts/wine.ts cmd /c npm --version`.
import { HOSTS } from "./hosts.ts";
import { withClients } from "./wine-clients.ts";
import { runUnderWine } from "./wine-run.ts";
import { windowsHostFile } from "./wine-setup.ts";

const [program, ...words] = process.argv.slice(2);
if (!program) {
  console.error("usage: node scripts/wine.ts bun|deno|node|PROGRAM.exe [ARGUMENT…]");
  process.exit(2);
}
const host = HOSTS.find(({ name }) => name === program)?.name;
const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interruption.abort());
const { status } = await runUnderWine([host && host !== "node26" ? windowsHostFile(host) : program, ...words], {
  env: await withClients(),
  onOutput: (stream, bytes) => process[stream].write(bytes),
  interrupt: interruption.signal,
});
process.exitCode = status ?? 1;
