// For check-install.ts: what can be checked of a release without running it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "../src/base/places.ts";
import { root } from "./hosts.ts";
import { execute } from "./user-shell.ts";

interface Documented {
  nodes: Record<string, { symbols: { name: string; declarations: { kind: string; jsDoc?: { doc?: string } }[] }[] }>;
}

const HEADERS = ["backend.h", "support.h", "packed.h", "module.h"];
const tool = (name: string) => join(root, "node_modules/.bin", name);
const manifestOf = (name: string) => JSON.parse(readFileSync(join(root, name), "utf8"));

function checkExports(): void {
  const [npm, deno] = ["package.json", "deno.json"].map(manifestOf);
  const entries = Object.entries<Record<string, string>>(npm.exports).flatMap(([name, { "tenon-source": source }]) =>
    source ? [[name, source]] : [],
  );
  assert.deepEqual([deno.version, deno.exports], [npm.version, Object.fromEntries(entries)]);
  const { nodes }: Documented = JSON.parse(
    execute(root, [tool("deno"), "doc", "--json", ...entries.map(([, source]) => source)]).stdout,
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

function checkBinaries(project: string): void {
  const MACHINES = { x64: "X86-64", arm64: "AArch64", arm: "ARM" };
  for (const platform of [...PLATFORMS, "linux-arm-musl"]) {
    const [system, processor, libc] = platform.split("-");
    const delegate = execute(project, [
      "node_modules/.bin/tenon",
      "nnrt-delegate",
      "--platform",
      platform,
    ]).stdout.trim();
    const files = processor === "arm" ? [delegate] : [delegate, delegate.replace("-nnrt-delegate", "")];
    for (const file of files) {
      if (system === "darwin") {
        assert.equal(readFileSync(file).toString("hex", 0, 8), "cffaedfe0c000001", `${file} is not Mach-O for arm64`);
        continue;
      }
      const { stdout } = execute(project, ["readelf", "--file-header", "--dynamic", "--version-info", file]);
      assert.ok(stdout.includes(MACHINES[processor as keyof typeof MACHINES]) && stdout.includes("NODELETE"), file);
      const newest = Math.max(0, ...[...stdout.matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor)));
      assert.ok(libc ? newest === 0 : newest > 0 && newest <= 28, `${file} needs glibc 2.${newest}`);
    }
  }
}

/** `project` has the tarball installed. */
export function checkPackage(tarball: string, project: string): void {
  execute(root, [tool("publint"), "--strict", tarball]);
  execute(root, [tool("attw"), tarball, "--profile", "esm-only", "--exclude-entrypoints", ...HEADERS]);
  execute(root, [tool("deno"), "publish", "--dry-run", "--allow-dirty"]);
  checkExports();
  checkBinaries(project);
  console.log("ok: publint, attw, deno publish, every export's JSDoc, and each platform's libraries");
}
