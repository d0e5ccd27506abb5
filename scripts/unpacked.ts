import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../src/base/places.ts";

/** Returns the folder of a package that npm would not install on this platform. */
export function unpacked(name: string, version: string): string {
  const assets = join(cacheFolder(), "test-assets");
  const folder = join(assets, `${name.replace("/", "-")}-${version}`);
  if (existsSync(folder)) return folder;
  mkdirSync(assets, { recursive: true });
  const cwd = mkdtempSync(`${folder}.partial-`);
  execFileSync("npm", ["pack", "--silent", "--ignore-scripts", `${name}@${version}`], { cwd });
  execFileSync("tar", ["xf", readdirSync(cwd)[0]], { cwd });
  renameSync(join(cwd, "package"), folder);
  rmSync(cwd, { recursive: true });
  return folder;
}
