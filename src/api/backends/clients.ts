// Gets an npm package through the user's own client, so that their mirror, proxy and credentials apply.
import { childProcess, fs, path } from "../../base/builtins.ts";
import { codeOf, messageOf } from "../../base/error.ts";
import { ancestorsOf } from "../../base/places.ts";
import { step, type Task } from "../../base/task.ts";
import type { HostName } from "../../ffi/adapter.ts";
import { hostName } from "../../ffi/shim.ts";

/** None of these runs a package's install script. */
const CLIENTS: Readonly<Record<HostName, readonly string[]>> = {
  node: [
    "npm",
    "install",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--no-package-lock",
    "--no-bin-links",
    "--global=false",
    "--dry-run=false",
    "--prefix=.",
  ],
  bun: ["bun", "install", "--ignore-scripts", "--no-save"],
  deno: ["deno", "install", "--no-lock", "--node-modules-dir=auto"],
};

interface Outcome {
  readonly error?: unknown;
  readonly stderr: string;
}

function execute(command: string, args: string[], cwd: string): Task<Outcome> {
  const options = { cwd, encoding: "utf8", maxBuffer: 1 << 26, env: { ...process.env, NO_COLOR: "1" } } as const;
  return step<Outcome>(
    () => {
      const { error, status, signal, stderr } = childProcess().spawnSync(command, args, options);
      return { error: error ?? (status === 0 ? undefined : `it ended with ${signal ?? status}`), stderr: stderr ?? "" };
    },
    () =>
      new Promise((resolve) =>
        childProcess().execFile(command, args, options, (error, _, stderr) => resolve({ error, stderr })),
      ),
  );
}

/** A project's own registry settings would not reach a folder in the cache. */
function copyProjectSettings(folder: string): void {
  for (const name of [".npmrc", "bunfig.toml"]) {
    const files = ancestorsOf(process.cwd()).map((ancestor) => path().join(ancestor, name));
    const nearest = files.find(
      (file) => fs().existsSync(file) && fs().existsSync(path().join(file, "../package.json")),
    );
    if (nearest) fs().copyFileSync(nearest, path().join(folder, name));
  }
}

/** Installs one package into the empty, private `folder`, and returns where it is. */
export function* fetchPackage(name: string, version: string, folder: string): Task<string> {
  fs().writeFileSync(
    path().join(folder, "package.json"),
    JSON.stringify({ private: true, dependencies: { [name]: version } }),
  );
  copyProjectSettings(folder);
  for (const host of new Set<HostName>([hostName, "node", "bun", "deno"])) {
    const [client, ...args] = CLIENTS[host];
    // Bun and Deno are their own clients, unless this is a compiled program.
    const isSelf =
      path()
        .basename(process.execPath)
        .replace(/\.exe$/, "") === client;
    const { error, stderr } = yield* execute(isSelf ? process.execPath : client, args, folder);
    if (!error) return path().join(folder, "node_modules", name);
    if (codeOf(error) !== "ENOENT")
      throw new Error(`${client} failed: ${stderr.trim().slice(-2000) || messageOf(error)}`);
  }
  throw new Error("there is no npm, bun or deno on the PATH to fetch it with");
}
