// Installs the dependencies unless they match the lock file. Plain JavaScript, because Node 20 runs it.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const folder = resolve(import.meta.dirname, "..", process.argv[2] ?? ".");
const stamp = join(folder, "node_modules", ".lock-hash");
const hash = createHash("sha256")
  .update(readFileSync(join(folder, "package-lock.json")))
  .digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== hash) {
  console.error("Installing dependencies…");
  const flags = ["--include=dev", "--include=optional", "--no-audit", "--no-fund", ...process.argv.slice(3)];
  const { status } = spawnSync("npm", ["ci", ...flags], { cwd: folder, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(stamp, hash);
}
