// Runs the command. package.json chooses between the source and the build, since only Bun strips types under node_modules.
const { existsSync } = process.getBuiltinModule("node:fs");

/** Bun builds no git dependency, and yet `bunx` starts a command on Node if there is one. */
function runOnBun() {
  const { spawn } = process.getBuiltinModule("node:child_process");
  const { fileURLToPath } = process.getBuiltinModule("node:url");
  const client = process.env.npm_execpath ?? "";
  const bun = /[\\/]bun(\.exe)?$/.test(client) ? client : "bun";
  const main = fileURLToPath(new URL("../src/cli/main.ts", import.meta.url));
  const child = spawn(bun, [main, ...process.argv.slice(2)], { stdio: "inherit" });
  // A terminal sends Ctrl-C to both processes.
  const isAtTerminal = [0, 1, 2].some((descriptor) => process.getBuiltinModule("node:tty").isatty(descriptor));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => (signal === "SIGINT" && isAtTerminal) || child.kill(signal));
  child.on("error", ({ message }) => {
    console.error(`tenon: this copy of Tenon has not been built, so it needs Bun (${message}). Install it with npm`);
    process.exit(1);
  });
  child.on("exit", (code, signal) => {
    process.exit(code ?? 128 + process.getBuiltinModule("node:os").constants.signals[signal]);
  });
}

if (process.versions.bun || existsSync(new URL("../dist/cli.js", import.meta.url))) await import("#cli");
else runOnBun();
