// For check-install.ts: what can be checked of a release without running it.
import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "../src/base/places.ts";
import { NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { hasModule } from "../src/ffi/platforms.ts";
import { prebuiltPath } from "../src/ffi/prebuilt.ts";
import { programOf, root } from "./hosts.ts";
import { execute, scratch } from "./user-shell.ts";

interface Documented {
  nodes: Record<string, { symbols: { name: string; declarations: { kind: string; jsDoc?: { doc?: string } }[] }[] }>;
}

const HEADERS = ["backend.h", "support.h", "packed.h", "module.h"];
const TOOLS = "scripts/package-tools";
const tool = (name: string) => join(root, TOOLS, "node_modules/.bin", name);
const manifestOf = (name: string) => JSON.parse(readFileSync(join(root, name), "utf8"));

function checkExports(): void {
  const [npm, deno] = ["package.json", "deno.json"].map(manifestOf);
  const entries = Object.entries<Record<string, string>>(npm.exports).flatMap(([name, { "tenon-source": source }]) =>
    source ? [[name, source]] : [],
  );
  const exported = { ...Object.fromEntries(entries), "./cli": "./src/cli/main.ts" };
  assert.deepEqual([deno.version, deno.exports], [npm.version, exported]);
  // `deno link` reads no package.json.
  for (const [name, version] of Object.entries({ ...npm.dependencies, ...npm.optionalDependencies }))
    if (name !== "ffi-rs") assert.equal(deno.imports[name], `npm:${name}@${version}`, `deno.json's import of ${name}`);
  const { nodes }: Documented = JSON.parse(
    execute(root, [programOf("deno"), "doc", "--json", ...entries.map(([, source]) => source)]).stdout,
  );
  const symbols = Object.values(nodes).flatMap((node) => node.symbols ?? []);
  // What two entry points export is a reference in the second.
  const bare = symbols.filter(
    ({ declarations }) => !declarations.some(({ kind, jsDoc }) => jsDoc?.doc || kind === "reference"),
  );
  assert.deepEqual(
    bare.map(({ name }) => name),
    [],
    "these exports have no JSDoc",
  );
  assert.ok(symbols.length > 100);
}

/** JSR wants a scope in the name, and `deno link` the name that programs import. So a copy gets the scope. */
function checkDenoPublish(): void {
  const [manifest, copy] = [manifestOf("deno.json"), join(scratch, "for JSR")];
  for (const part of manifest.publish.include) cpSync(join(root, part), join(copy, part), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  writeFileSync(join(copy, "deno.json"), JSON.stringify({ ...manifest, name: "@tenon/tenon" }));
  execute(copy, [programOf("deno"), "publish", "--dry-run"]);
}

const ELF_MACHINES: Record<string, string> = { x64: "X86-64", arm64: "AArch64", arm: "ARM" };
const MACH_O_STARTS: Record<string, string> = { x64: "cffaedfe07000001", arm64: "cffaedfe0c000001" };
const PE_FOR_X64 = "504500006486";

function checkBinary(file: string, platform: string): void {
  const [system, processor, libc] = platform.split("-");
  const bytes = readFileSync(file);
  if (system === "darwin") assert.equal(bytes.toString("hex", 0, 8), MACH_O_STARTS[processor], file);
  else if (system === "win32")
    assert.equal(bytes.subarray(bytes.readUInt32LE(60)).toString("hex", 0, 6), PE_FOR_X64, file);
  else {
    const { stdout } = execute(root, ["readelf", "--file-header", "--dynamic", "--version-info", file]);
    assert.ok(stdout.includes(ELF_MACHINES[processor]) && stdout.includes("NODELETE"), file);
    const newest = Math.max(0, ...[...stdout.matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor)));
    assert.ok(libc ? newest === 0 : newest > 0 && newest <= 28, `${file} needs glibc 2.${newest}`);
  }
}

function checkBinaries(project: string): void {
  for (const platform of PLATFORMS)
    for (const module of [undefined, "onnx"])
      checkBinary(prebuiltPath(join(project, "node_modules/tenon"), module, platform), platform);
  for (const platform of [...PLATFORMS, "linux-arm-musl"].filter((each) => hasModule(NNRT_DELEGATE, each))) {
    const { stdout } = execute(project, ["node_modules/.bin/tenon", "nnrt-delegate", "--platform", platform]);
    checkBinary(stdout.trim(), platform);
  }
}

/** `project` has the tarball installed. */
export function checkPackage(tarball: string, project: string): void {
  execute(root, [process.execPath, "scripts/setup.js", TOOLS, "--ignore-scripts"]);
  execute(root, [tool("publint"), "--strict", tarball]);
  execute(root, [tool("attw"), tarball, "--profile", "esm-only", "--exclude-entrypoints", ...HEADERS]);
  checkDenoPublish();
  checkExports();
  checkBinaries(project);
  console.log("ok: publint, attw, deno publish, every export's JSDoc, and each platform's libraries");
}
