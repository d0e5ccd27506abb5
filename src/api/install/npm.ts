// Gets an npm package through the user's own client, so that their mirror, proxy and credentials apply.

import { fs, path } from "../../base/builtins.ts";
import { codeOf } from "../../base/error.ts";
import { execute } from "../../base/execute.ts";
import { ancestorsOf } from "../../base/places.ts";
import { findOnPath } from "../../base/programs.ts";
import { isWindows } from "../../base/system.ts";
import { step, type Task } from "../../base/task.ts";
import type { HostName } from "../../ffi/adapter.ts";
import { hostName } from "../../ffi/shim.ts";
import { clientEnvironment } from "./build-tools.ts";
import { checkSha256 } from "./checksums.ts";
import type { Job, Recipe } from "./recipe.ts";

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

/** On Windows npm is a batch file, which only a shell runs. The script that it runs is beside it. */
export function npmCommand(): string[] {
  const script = isWindows && findOnPath("node_modules/npm/bin/npm-cli.js");
  return script ? ["node", script] : ["npm"];
}

/** Bun and Deno are their own clients, unless this is a compiled program. */
function clientCommand(client: string): string[] {
  if (client === "npm") return npmCommand();
  return [path().basename(process.execPath, ".exe") === client ? process.execPath : client];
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
export function* fetchPackage(name: string, version: string, folder: string, signal?: AbortSignal): Task<string> {
  fs().writeFileSync(
    path().join(folder, "package.json"),
    JSON.stringify({ private: true, dependencies: { [name]: version } }),
  );
  copyProjectSettings(folder);
  for (const host of new Set<HostName>([hostName, "node", "bun", "deno"])) {
    const [client, ...args] = CLIENTS[host];
    try {
      yield* execute([...clientCommand(client), ...args], {
        cwd: folder,
        env: clientEnvironment(folder),
        signal,
      });
      return path().join(folder, "node_modules", name);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
  throw new Error("there is no npm, bun or deno on the PATH to fetch it with");
}

type PinnedFile = readonly [file: string, sha256: string];

/** A recipe that keeps a package's library for each platform, and any files that go with it. */
export function npmLibrary(
  name: string,
  version: string,
  licence: string,
  libraries: Readonly<Record<string, readonly [...PinnedFile, ...others: PinnedFile[]]>>,
): Recipe {
  function* make({ platform, folder, scratch, signal }: Job): Task<void> {
    const [library, librarySha256, ...others] = libraries[platform];
    const fetched = yield* fetchPackage(name, version, scratch, signal);
    for (const [file, sha256] of [[library, librarySha256], ...others]) {
      // A copy, since clients link their files to a store that others can change.
      const [original, copy] = [path().join(fetched, file), path().join(folder, path().basename(file))];
      yield* step(
        () => fs().copyFileSync(original, copy),
        () => fs().promises.copyFile(original, copy),
      );
      yield* checkSha256(copy, sha256);
    }
  }
  return { name, version, licence, platforms: Object.keys(libraries), make };
}
