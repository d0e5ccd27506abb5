// `npm run test-neon`: runs the kernels' tests on an arm64 Node under QEMU. It needs qemu-user and gcc-aarch64-linux-gnu.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { addArm64Addon, arm64Node } from "./arm64.ts";
import { root } from "./hosts.ts";

const scratch = mkdtempSync(join(tmpdir(), "tenon-neon-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

// A copy, so that the arm64 addon is never in the checkout's own node_modules.
const modules = ["ffi-rs", "fast-check", "pure-rand"].map((name) => `node_modules/${name}`);
for (const part of ["package.json", "src", "shim", "test", "scripts", "examples", "docs/pictures", ...modules])
  cpSync(join(root, part), join(scratch, part), { recursive: true });
addArm64Addon(scratch);

const env = { TENON_TEST_EFFORT: "0.4", ...process.env, CC: "aarch64-linux-gnu-gcc", TMPDIR: scratch };
const [qemu, ...node] = arm64Node(scratch);
const flags = ["--test", "--test-isolation=none", "--test-reporter=spec"];
execFileSync(qemu, [...node, ...flags, "test/shim/kernels/image.test.ts", "test/shim/kernels/tensor.test.ts"], {
  cwd: scratch,
  env,
  stdio: "inherit",
});
