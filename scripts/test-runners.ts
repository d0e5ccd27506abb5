// Runs one test file with a host's own test runner, and reads that runner's report.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Host, root } from "./hosts.ts";

const TEST_TIMEOUT_MS = 300_000;
const FILE_TIMEOUT_MS = 1_200_000;

const forNode = (report: string) => [
  "--test",
  `--test-timeout=${TEST_TIMEOUT_MS}`,
  ...["--test-reporter=spec", "--test-reporter-destination=stdout"],
  ...["--test-reporter=junit", `--test-reporter-destination=${report}`],
];

export const RUNNER_ARGUMENTS: Record<Host["name"], (report: string) => string[]> = {
  bun: (report) => [
    "test",
    `--timeout=${TEST_TIMEOUT_MS}`,
    "--only-failures",
    "--reporter=junit",
    `--reporter-outfile=${report}`,
  ],
  deno: (report) => ["test", "--allow-all", "--no-check", "--reporter=pretty", `--junit-path=${report}`],
  node: forNode,
  node26: forNode,
};

/** Windows reads the last two. */
export const withTemporaryFolder = (folder: string): Record<string, string> => ({
  TMPDIR: folder,
  TEMP: folder,
  TMP: folder,
});

export interface Result {
  readonly name: string;
  readonly outcome: "passed" | "failed" | "skipped";
}

export function resultsIn(junit: string): Result[] {
  return junit
    .split("<testcase ")
    .slice(1)
    .map((text) => ({
      name: /\bname="([^"]*)"/.exec(text)?.[1].replaceAll("&apos;", "'") ?? "",
      outcome: /<(failure|error)\b/.test(text) ? "failed" : /<skipped\b/.test(text) ? "skipped" : "passed",
    }));
}

/** `output` is all that the runner printed. A runner that ends badly is a failure, whatever its report says. */
export async function runFile(
  { name, run: [binary] }: Host,
  path: string,
  env: NodeJS.ProcessEnv,
  scratch: string,
): Promise<{ results: Result[]; output: string }> {
  const folder = mkdtempSync(join(scratch, name));
  const [report, log] = [`${folder}.xml`, `${folder}.log`];
  const output = openSync(log, "a");
  const runner = spawn(binary, [...RUNNER_ARGUMENTS[name](report), path], {
    cwd: root,
    timeout: FILE_TIMEOUT_MS,
    env: { ...env, ...withTemporaryFolder(folder) },
    stdio: ["ignore", output, output],
  });
  const [status, signal] = await once(runner, "exit");
  closeSync(output);
  const results = existsSync(report) ? resultsIn(readFileSync(report, "utf8")) : [];
  // A host can pass every test and then crash as it exits.
  if (status !== 0 && !results.some(({ outcome }) => outcome === "failed"))
    results.push({ name: `the runner ended with ${signal ?? status}`, outcome: "failed" });
  return { results, output: readFileSync(log, "utf8") };
}
