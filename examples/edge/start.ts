// Runs both halves on this machine: `tenon serve` with ResNet-18, and in front of it the edge app, with no FFI allowed.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { programOf, root } from "../../scripts/hosts.ts";
import { isWindows } from "../../src/base/system.ts";
import { imagenetLabels, resnet18 } from "../../src/cli/samples/resnet18.ts";
import { program } from "../support/program.ts";

const children: ChildProcess[] = [];

function stopAll(): void {
  for (const child of children.splice(0)) child.kill();
}

/** Either one's end is the other's too. Each has a process group of its own, so Ctrl-C reaches it once, from here. */
function start(host: "bun" | "deno", args: string[], env: Record<string, string>): ChildProcess {
  const child = spawn(programOf(host), args, {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
    detached: !isWindows,
  });
  children.push(child);
  return child.on("exit", (code) => {
    if (code) process.exitCode = code;
    stopAll();
  });
}

await program("npm run edge -- [--port N]", ["port"], async ({ port = "8080" }) => {
  const [model, labels, token] = [await resnet18(), await imagenetLabels(), randomUUID()];
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stopAll);

  const serving = ["src/cli/main.ts", "serve", "--port", "0", "--model", `resnet=${model}`, "--json"];
  const server = start("bun", serving, { TENON_TOKEN: token });
  const lines = createInterface({ input: server.stdout as NodeJS.ReadableStream });
  const { value: announcement = "{}" } = await lines[Symbol.asyncIterator]().next();
  const { models } = JSON.parse(announcement);
  if (!models) return;

  const permissions = ["--allow-net=127.0.0.1", "--allow-env", `--allow-read=examples/edge,${labels}`];
  start("deno", ["serve", ...permissions, "--host", "127.0.0.1", "--port", port, "examples/edge/app.ts"], {
    MODEL_URL: models[0].url,
    MODEL_TOKEN: token,
    LABELS_URL: pathToFileURL(labels).href,
  });
});
