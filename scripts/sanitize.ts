// `npm run sanitize [-- --long] [WORD…]`: runs the shim under ASan, UBSan and TSan, and with each allocation failing
// in turn. A word picks the checks that have it in their names. It needs Linux, GCC and binutils.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { benchFor, sanitised } from "../test/native/builds.ts";
import { type Check, checksFor } from "../test/native/checks.ts";
import { neverFailed } from "../test/native/sites.ts";
import { backendsOf, isPresent } from "../test/support/assets.ts";
import { EFFORT, SEED } from "../test/support/effort.ts";
import { fetchAssetsFor } from "../test/support/fetch-assets.ts";
import { root } from "./hosts.ts";

const CHECK_TIMEOUT_MS = 1_200_000;
const RUNNERS = Math.min(availableParallelism(), 4);

const isLong = process.argv.includes("--long") || EFFORT > 1;
const words = process.argv.slice(2).filter((word) => word !== "--long");
const tally = { passed: 0, failed: 0, skipped: 0 };
/** These are shown again at the end, where a long log's reader looks. */
const failures: string[] = [];

function conclude(result: keyof typeof tally, name: string, detail: string): void {
  tally[result]++;
  if (result !== "passed") failures.push(`${result.toUpperCase()}  ${name}${detail.slice(0, 1000)}`);
  console.log(`${result === "passed" ? "ok" : result.toUpperCase()}  ${name}${detail}`);
}

/** Any report fails it, even one from a service whose end nobody noticed. */
async function perform({ name, sanitiser, command, env, ...traits }: Check): Promise<void> {
  const folder = mkdtempSync(join(scratch, "check-"));
  const [reports, log, sites] = ["reports", "log", "sites"].map((file) => join(folder, file));
  mkdirSync(reports);
  writeFileSync(sites, "");
  const [start, output] = [performance.now(), openSync(log, "a")];
  const bench = benches[sanitiser];
  const [program, ...args] = command(bench, folder);
  const child = spawn(program, args, {
    cwd: root,
    timeout: CHECK_TIMEOUT_MS,
    killSignal: "SIGKILL",
    stdio: ["ignore", output, output],
    env: { ...process.env, ...bench.environment(reports, traits), ...env?.(folder), TENON_TEST_FAULT_SITES: sites },
  });
  const [status, signal] = await once(child, "exit");
  closeSync(output);
  const found = readdirSync(reports).map((file) => readFileSync(join(reports, file), "utf8"));
  failedSites += readFileSync(sites, "utf8");
  const said = readFileSync(log, "utf8");
  const count = /^\d+ failures$|(?<=^ )\d+ pass$/m.exec(said)?.[0];
  const seconds = `${Math.round((performance.now() - start) / 1000)} s`;
  if (status === 0 && found.length === 0 && !said.includes("runtime error:"))
    conclude("passed", name, ` (${count ? `${count}, ` : ""}${seconds})`);
  else conclude("failed", name, ` ended with ${signal ?? status} (${seconds})\n${said}${found.join("\n")}`);
}

const all = checksFor(isLong).filter(({ name }) => words.length === 0 || words.some((word) => name.includes(word)));
if (all.length === 0) throw new Error(`No check matches ${words.join(" or ")}`);
await fetchAssetsFor(all.map(({ needs }) => ({ needs, backends: backendsOf(needs) })));
const checks = all.filter(({ name, needs }) => {
  const missing = needs.filter((asset) => !isPresent(asset));
  if (missing.length > 0) conclude("skipped", name, ` (needs ${missing.join(", ")})`);
  return missing.length === 0;
});

const scratch = mkdtempSync(join(tmpdir(), "tenon-sanitize-"));
let failedSites = "";
process.env.ORT_DISABLE_TELEMETRY = "1";
console.log(`Running ${checks.length} checks with TENON_TEST_SEED=${SEED}. Building for them can take some minutes`);
const benches = { address: benchFor("address", scratch), thread: benchFor("thread", scratch) };
const libraries = [sanitised("address"), sanitised("address", NNRT_DELEGATE)];
for (const { sanitiser, module } of checks) if (module) sanitised(sanitiser, module);

await Promise.all(
  Array.from({ length: RUNNERS }, async () => {
    for (let check = checks.shift(); check; check = checks.shift()) await perform(check);
  }),
);
if (words.length === 0) {
  const name = "every allocation in the shim and the delegate has failed";
  const missed = libraries.flatMap((library) => neverFailed(library, failedSites));
  if (missed.length === 0) conclude("passed", name, "");
  else
    conclude(tally.skipped > 0 ? "skipped" : "failed", name, `. Nothing in test/native/ reaches ${missed.join(", ")}`);
}
rmSync(scratch, { recursive: true, force: true });

for (const failure of failures) console.log(`\n${failure}`);
console.log(`\n${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`);
process.exitCode = tally.failed > 0 || (process.env.TENON_TEST_NO_SKIPS && tally.skipped > 0) ? 1 : 0;
