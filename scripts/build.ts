// Makes what a package carries beyond its sources: JavaScript, and this platform's shim and C modules.
// An install from git runs it on the user's own Node, which may not strip types, so `prepare` bundles it first.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFolder } from "../src/base/places.ts";
import { isWindows } from "../src/base/system.ts";
import { addAllPrebuilt, ESSENTIALS } from "./prebuilt.ts";

/** npm hides all that it runs for a git dependency, so this goes straight to the terminal, if there is one. */
function announce(message: string): void {
  try {
    writeFileSync(isWindows ? "\\\\.\\CONOUT$" : "/dev/tty", `\r${message}\n`, { flag: "r+" });
  } catch {
    console.error(message);
  }
}

announce("Tenon: building its JavaScript, and compiling its shim…");
const tsup = join(packageFolder(), "node_modules/tsup/dist/cli-default.js");
execFileSync(process.execPath, [tsup], { cwd: packageFolder(), stdio: ["ignore", 2, 2] });
await addAllPrebuilt(
  packageFolder(),
  ESSENTIALS.map((module) => [module]),
);
