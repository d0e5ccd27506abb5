// Type-checks programs as a strict user's project would, against this checkout's source.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, root } from "./process.ts";

const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const ENTRIES = Object.entries(exports).flatMap(([name, { "tenon-source": source }]) =>
  source ? [[`tenon${name.slice(1)}`, [join(root, source)]]] : [],
);

/**
 * Gives the errors of `files`, which has each program's text by its name. `packages` has each further package's folder,
 * and `types` names the hosts whose globals there are.
 */
export function typeErrorsOf(files, packages = {}, types = ["node"]) {
  const others = Object.entries(packages).map(([name, folder]) => [name, [folder]]);
  const compilerOptions = {
    ...{ strict: true, noUncheckedIndexedAccess: true, noEmit: true, skipLibCheck: true, pretty: false },
    ...{ target: "esnext", lib: ["esnext", "dom"], module: "preserve", allowImportingTsExtensions: true },
    ...{ types, typeRoots: [join(root, "node_modules/@types")], moduleDetection: "force" },
    paths: Object.fromEntries([...ENTRIES, ...others, ["*", [join(root, "node_modules/*")]]]),
  };
  const cwd = folderWith({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions, files: Object.keys(files) }) });
  const options = { cwd, encoding: "utf8", maxBuffer: 2 ** 26 };
  const { stdout, stderr, error } = spawnSync("node", [join(root, "node_modules/typescript/bin/tsc")], options);
  if (error || stderr) throw error ?? new Error(stderr);
  // A diagnostic's further lines are indented. A user gets declarations and not the source, so the source's are left out.
  return stdout.split(/^(?=\S)/m).filter((diagnostic) => diagnostic && !/^[^(]*[\\/]src[\\/][^(]*\(/.test(diagnostic));
}
