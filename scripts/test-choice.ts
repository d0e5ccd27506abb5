// Turns the arguments of `npm test` into the test files to run, and the tests of each.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, matchesGlob } from "node:path";
import { parseArgs } from "node:util";
import { isWindows, withSlashes } from "../src/base/system.ts";
import { hasModule } from "../src/ffi/platforms.ts";
import { NOT_QUICK, ON_NODE_26, ON_ONE_HOST, ON_ONE_HOST_IF_QUICK, START_FIRST } from "../test/plan.ts";
import { BACKENDS } from "../test/support/assets.ts";
import { isQuick } from "../test/support/test.ts";
import { FILES_NOT_ON_WINDOWS } from "../test/windows.ts";
import { ALL_HOSTS, HOSTS, type Host, NODE_26, root } from "./hosts.ts";
import { withTemporaryFolder } from "./test-runners.ts";

export interface Request {
  /** It is the quick run if no word picks tests and `--full` is not given. */
  readonly isQuick: boolean;
  /** Each host that is named runs every chosen file. */
  readonly hosts: readonly Host[];
  readonly backends: readonly string[];
  /** These are the files that other words pick, or all of them if there is no word. */
  readonly files: readonly string[];
}

/** This is what test/support/test.ts records of a test. */
export interface Test {
  readonly needs: readonly string[];
  readonly backends: readonly string[];
  readonly isForOneHost?: boolean;
}

export interface Choice {
  /** The file's path is within test/, and without ".test.ts". */
  readonly file: string;
  readonly hosts: readonly Host[];
  readonly tests: readonly Test[];
  readonly leftOut: readonly Test[];
  /** It makes the file declare only `tests`. */
  readonly env: Readonly<Record<string, string>>;
}

/** Most of what the long tests repeat is the same native code on every host. */
export const LESS_EFFORT = "0.25";

const FILES: readonly string[] = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".test.ts"))
  .map((name) => withSlashes(name).slice(0, -".test.ts".length))
  .sort();

export const pathOf = (file: string): string => `./test/${file}.test.ts`;

const isIn = (patterns: readonly string[], file: string) => patterns.some((pattern) => matchesGlob(file, pattern));

/** Every test in a backend's folder is that backend's alone. */
const ownerOf = (file: string) => /^api\/backends\/([^/]+)\//.exec(file)?.[1];

/** A word is a whole folder's or file's name, or several with slashes between, as a shell completes them. */
function filesNamed(word: string): string[] {
  const name = withSlashes(word).replace(/^(\.\/)?test\/|\.test\.ts$|\/$/g, "");
  const files = FILES.filter((file) => `/${file}/`.includes(`/${name}/`));
  if (files.length > 0) return files;
  throw new Error(
    `"${word}" is not a host, a backend, or a folder or test file in test/.\nThe backends are ${BACKENDS.join(", ")}.`,
  );
}

export function readRequest(args: string[]): Request {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: { full: { type: "boolean" } } });
  const words = positionals.filter((word) => !ALL_HOSTS.some(({ name }) => name === word));
  return {
    isQuick: words.length === 0 && !values.full,
    hosts: ALL_HOSTS.filter(({ name }) => positionals.includes(name)),
    backends: words.filter((word) => BACKENDS.includes(word)),
    files: words.length === 0 ? FILES : words.filter((word) => !BACKENDS.includes(word)).flatMap(filesNamed),
  };
}

/** Loading a file can need the shim and ONNX Runtime. One that does not load ends the run. */
function testsIn(files: readonly string[], scratch: string): Test[][] {
  const report = join(scratch, "tests.json");
  execFileSync(HOSTS[0].run[0], ["test/support/list.program.ts", report, ...files.map(pathOf)], {
    cwd: root,
    env: { ...process.env, ...withTemporaryFolder(scratch) },
    stdio: "inherit",
  });
  return JSON.parse(readFileSync(report, "utf8"));
}

const isWhole = (file: string, { files, backends }: Request) =>
  files.includes(file) || backends.includes(ownerOf(file) ?? "");

/** These may have tests that the request wants. */
export const filesOf = (request: Request): string[] =>
  FILES.filter((file) => isWhole(file, request) || (request.backends.length > 0 && !ownerOf(file)));

/** Such a file is not even loaded. */
export function whyNotHere(file: string): string | undefined {
  if (!isWindows) return undefined;
  if (!hasModule(ownerOf(file))) return "its backend is not on Windows";
  return Object.entries(FILES_NOT_ON_WINDOWS).find(([, patterns]) => isIn(patterns, file))?.[0];
}

/** The longest files come first. A choice may have no tests, and a file may have a second choice for Node 26. */
export function choose(request: Request, scratch: string): Choice[] {
  const files = filesOf(request).filter((file) => !whyNotHere(file));
  files.sort((a, b) => Number(isIn(START_FIRST, b)) - Number(isIn(START_FIRST, a)));

  return testsIn(files, scratch).flatMap((declared, at): Choice[] => {
    const [file, owner] = [files[at], ownerOf(files[at])];
    if (declared.length === 0) throw new Error(`${pathOf(file)} declares no test through test/support/test.ts`);
    const all = declared.map((test) => (owner ? { ...test, backends: [owner] } : test));
    const isChosen = ({ needs, backends }: Test) =>
      request.isQuick
        ? isQuick(needs) && !isIn(NOT_QUICK, file)
        : isWhole(file, request) || backends.some((name) => request.backends.includes(name));
    const isOnOneHost = isIn(ON_ONE_HOST, file) || (request.isQuick && isIn(ON_ONE_HOST_IF_QUICK, file));
    const usualHosts = isOnOneHost ? HOSTS.slice(0, 1) : HOSTS;
    const choice = {
      file,
      hosts: request.hosts.length > 0 ? request.hosts : usualHosts,
      tests: all.filter(isChosen),
      leftOut: all.filter((test) => !isChosen(test)),
      env: {
        ...(request.isQuick && { TENON_TEST_QUICK: "1" }),
        ...(!isWhole(file, request) && { TENON_TEST_BACKENDS: request.backends.join() }),
      },
    };
    if (request.isQuick || request.hosts.length > 0 || !isIn(ON_NODE_26, file)) return [choice];
    const tests = choice.tests.filter(({ needs }) => isQuick(needs));
    const env = { ...choice.env, TENON_TEST_QUICK: "1" };
    return [choice, { file, hosts: [NODE_26], tests, leftOut: [], env }];
  });
}
