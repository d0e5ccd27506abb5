// Makes what a package carries beyond its sources: JavaScript, type declarations, and this platform's shim and C modules.
import { execFileSync, type StdioOptions } from "node:child_process";
import { join } from "node:path";
import { packageFolder } from "../src/base/places.ts";
import { addAllPrebuilt, ESSENTIALS } from "./prebuilt.ts";

const options = { cwd: packageFolder(), stdio: ["ignore", 2, 2] satisfies StdioOptions };
const tool = (name: string) => join(packageFolder(), "node_modules", ".bin", name);
execFileSync(tool("tsup"), [], options);
execFileSync(
  tool("tsc"),
  ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--rootDir", "src", "--outDir", "dist/types"],
  options,
);
await addAllPrebuilt(
  packageFolder(),
  ESSENTIALS.map((module) => [module]),
);
