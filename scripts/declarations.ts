// usage: node scripts/declarations.ts [--check]
// Writes types/ and docs/reference/ from the source, or checks that they are current. types/ is committed because Bun
// builds no git dependency, and tsc would check the source itself under each user's own options.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { filesIn } from "../src/api/install/checksums.ts";
import { root } from "./hosts.ts";

const node = (...words: string[]) => execFileSync(process.execPath, words, { cwd: root, stdio: "inherit" });
const contentsOf = (folder: string) =>
  filesIn(folder)
    .map((name) => `${name}\n${readFileSync(join(folder, name), "utf8")}`)
    .join("\n");

const scratch = mkdtempSync(join(tmpdir(), "tenon-declarations-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const [emitted, joined, reference] = ["emitted", "joined", "reference"].map((name) => join(scratch, name));
const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const names = Object.values<{ types?: string }>(exports).flatMap(({ types }) =>
  types ? basename(types, ".d.ts") : [],
);

const emitting = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--rootDir", "src"];
node("node_modules/typescript/bin/tsc", ...emitting, "--outDir", emitted);
node("scripts/setup.js", "scripts/package-tools", "--ignore-scripts");
node("scripts/package-tools/join-declarations.js", emitted, joined, ...names);
node("scripts/package-tools/reference/main.js", reference, ...process.argv.slice(2));

for (const [folder, made] of Object.entries({ types: joined, "docs/reference": reference })) {
  const committed = join(root, folder);
  if (!process.argv.includes("--check")) {
    rmSync(committed, { recursive: true, force: true });
    cpSync(made, committed, { recursive: true });
  } else if (contentsOf(made) !== contentsOf(committed)) {
    console.error(`${folder}/ is not what the source declares. Run \`npm run format\`.`);
    process.exitCode = 1;
  }
}
