// The package clients that a user of Windows would have on the PATH: npm with its Node, and Python with pip.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../src/base/places.ts";
import { unpacked } from "./unpacked.ts";
import { runUnderWine, windowsPath } from "./wine-run.ts";
import { addFromConda, windowsHostFile } from "./wine-setup.ts";

const [NPM_VERSION, PYTHON_VERSION] = ["11.19.1", "3.12"];
const FOLDER = join(cacheFolder(), "test-assets", `wine-clients-${NPM_VERSION}-${PYTHON_VERSION}`);

async function unpackClients(): Promise<void> {
  rmSync(FOLDER, { recursive: true, force: true });
  addFromConda(FOLDER, `python=${PYTHON_VERSION}`);
  const { status, stderr } = await runUnderWine([join(FOLDER, "python.exe"), "-m", "ensurepip"]);
  assert.equal(status, 0, stderr);
  const npm = unpacked("npm", NPM_VERSION);
  cpSync(npm, join(FOLDER, "node_modules/npm"), { recursive: true });
  for (const name of ["npm.cmd", "npx.cmd"]) copyFileSync(join(npm, "bin", name), join(FOLDER, name));
  copyFileSync(windowsHostFile("node"), join(FOLDER, "node.exe"));
}

/** Gives the variables that put them on the PATH, with this machine's registries. The first call downloads 35 MB. */
export async function withClients(): Promise<Record<string, string>> {
  const ready = join(FOLDER, "ready");
  if (!existsSync(ready)) await unpackClients();
  writeFileSync(ready, "");
  const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
  const pipSettings = execFileSync("python3", ["-m", "pip", "config", "list"], { encoding: "utf8" });
  const index = /index-url='(.*)'/.exec(pipSettings)?.[1];
  return { WINEPATH: windowsPath(FOLDER), npm_config_registry: registry, ...(index && { PIP_INDEX_URL: index }) };
}
