// usage: node scripts/wine-check.ts TARBALL
// Installs a release under Wine as a user of Windows would, and runs it on each host.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "../src/base/error.ts";
import { Interpreter } from "../src/client.ts";
import type { HostName } from "../src/ffi/adapter.ts";
import { checksumDecoder } from "../test/api/text/decoders.ts";
import { assertNear } from "../test/support/expect.ts";
import { float, floatsOf } from "../test/support/models.ts";
import { colourDetector, constantOutputs, sceneOf, ultralyticsKeys } from "../test/support/picture-models.ts";
import { root } from "./hosts.ts";
import { pathOf } from "./test-choice.ts";
import { RUNNER_ARGUMENTS, resultsIn } from "./test-runners.ts";
import { scratch, shell } from "./user-shell.ts";
import { withClients } from "./wine-clients.ts";
import { runUnderWine, type WineOptions, type WineOutcome, windowsPath } from "./wine-run.ts";
import { windowsHostFile } from "./wine-setup.ts";
import { zigTarget } from "./zig.ts";

const HOSTS: readonly HostName[] = ["bun", "deno", "node"];
const MODELS = { onnx: "model.onnx", tflite: "model.tflite", openvino: "model.xml" };
const ON_EVERY_HOST = ["conformance/conformance", "base/system"];
/** The first compares each of the processor's SIMD levels with a reference, and the second needs one heap for all DLLs. */
const ON_ONE_HOST = ["shim/kernels/image", "api/backends/tflite/depthwise"];
/** No other test may be skipped. These need another build of a library, or a signal that Windows lacks. */
const EXPECTED_SKIP = /\((needs (liteRt2\d|classicTflite|oldestOnnx)|Windows has no signals)\)$/;
const TIMEOUT_MS = 900_000;

const [tarball] = process.argv.slice(2);
const project = join(scratch, "my project é 模型");
const cache = join(project, "cache é 模型");
const env = {
  ...(await withClients()),
  TENON_CACHE_DIR: windowsPath(cache),
  NO_COLOR: "1",
};

const attempt = (command: readonly string[], options: WineOptions = {}): Promise<WineOutcome> =>
  runUnderWine(command, { cwd: project, timeout: TIMEOUT_MS, ...options, env: { ...env, ...options.env } });

async function execute(command: readonly string[], options?: WineOptions): Promise<WineOutcome> {
  const outcome = await attempt(command, options);
  assert.equal(outcome.status, 0, `${command.join(" ")} failed:\n${outcome.stdout}${outcome.stderr}`);
  return outcome;
}

const on = (host: HostName, ...words: string[]): string[] => [
  windowsHostFile(host),
  ...(host === "deno" ? ["run", "--allow-all"] : []),
  ...words,
];
const tenon = (host: HostName, ...words: string[]): string[] => on(host, "node_modules/tenon/bin/tenon.js", ...words);

type Step = readonly [title: string, action: () => Promise<unknown>];

async function perform([title, action]: Step): Promise<void> {
  const start = performance.now();
  const took = () => `(${((performance.now() - start) / 1000).toFixed(0)} s)`;
  try {
    const detail = await action();
    console.log(`ok: ${title}${detail ? `: ${detail}` : ""} ${took()}`);
  } catch (error) {
    console.log(`FAILED: ${title} ${took()}\n${messageOf(error)}`);
    process.exitCode = 1;
  }
}

async function performOnEachCore(steps: readonly Step[]): Promise<void> {
  const left = steps.values();
  const work = async () => {
    for (const step of left) await perform(step);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
}

/** This machine's npm installs it for Windows, in a tenth of the time that npm takes under Wine. */
function installRelease(): void {
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "name": "user", "type": "module" }');
  cpSync(join(root, "test/fixtures/branches"), join(project, "branches"), { recursive: true });
  writeFileSync(join(project, "decoder.onnx"), checksumDecoder());
  copyFileSync(join(root, "test/package/installed.js"), join(project, "main.js"));
  copyFileSync(join(root, "docs/pictures/hopper.jpg"), join(project, "photo.jpg"));
  const flags = ["--os=win32", "--cpu=x64", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...flags, resolve(tarball)], { cwd: project, env: shell });
}

async function checkProgram(host: HostName): Promise<void> {
  const { stdout, stderr } = await execute(on(host, "main.js"), { env: { TENON_OFFLINE: "1" } });
  assert.equal(stderr, "");
  assert.ok(stdout.startsWith(windowsPath(cache)), stdout);
}

async function checkRunAndService(host: HostName, file: string): Promise<void> {
  const inputs = ["image", "skip"].flatMap((name) => ["--input", `${name}=branches\\${name}.f32`]);
  const folder = `outputs of ${host} 模型`;
  const { stderr } = await execute(tenon(host, "run", `branches\\${file}`, ...inputs, "--out-dir", folder));
  assert.match(stderr, /The model runs in this process/);
  assert.deepEqual(readdirSync(join(project, folder)), ["features.npy", "probs.npy"]);
  const refusal = await attempt(tenon(host, "service", "--json"));
  assert.deepEqual([refusal.status, JSON.parse(refusal.stdout).error.code], [1, "UNSUPPORTED"]);
}

/** Each has its words, and what it must print. The hosts share them. */
const OTHER_COMMANDS: readonly (readonly [string, RegExp])[] = [
  ["backends", /onnxruntime\.dll.*libLiteRt\.dll.*no ncnn on Windows.*openvino_c\.dll/s],
  ["info 模型.onnx", /images .*\[1, 3, 64, 64\]/],
  ["detect 模型.onnx scene.png --draw 图.png", /red \(0\): 32×32 at 32, 64/],
  ["classify scores.onnx photo.jpg --preset imagenet --top 1", /\(1\)/],
  ["bench branches\\model.tflite --runs 3", /runs a second/],
  ["tune branches\\model.onnx --backend onnx --seconds 0.01", /"backend": ?"onnx"/],
  ["verify branches\\model.xml --against branches\\model.onnx --runs 2", /agree/i],
  ["encrypt 模型.onnx --key k", /模型\.onnx\.enc/],
  ["bundle tflite", /tenon-native, for win32-x64/],
  ["types 模型.onnx", /images/],
];

async function addPictureModels(): Promise<void> {
  const files = {
    "模型.onnx": colourDetector({}, ultralyticsKeys("detect", ["red", "blue"], [64, 64])),
    "scores.onnx": constantOutputs(float(1, 3, 4, 4), { y: { shape: [1, 3], data: [0, 9, 1] } }, {}),
    "scene.png": await sceneOf(256, 128, ["#f00", 32, 64, 32, 32]),
  };
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(project, name), bytes);
}

function commandStep([line, expected]: (typeof OTHER_COMMANDS)[number], at: number): Step {
  const [host, words] = [HOSTS[at % HOSTS.length], line.split(" ")];
  return [
    `tenon ${words[0]}, on ${host}`,
    async () => assert.match((await execute(tenon(host, ...words))).stdout, expected),
  ];
}

/** Wine turns SIGINT into Ctrl-C. */
async function checkServer(host: HostName): Promise<void> {
  const ctrlC = new AbortController();
  const announcement = Promise.withResolvers<string>();
  const ended = execute(tenon(host, "serve", "--port", "0", "--model", "net=branches\\model.onnx", "--json"), {
    interrupt: ctrlC.signal,
    onOutput: (stream, bytes) => stream === "stdout" && announcement.resolve(`${bytes}`),
  });
  try {
    const { models } = JSON.parse(await Promise.race([announcement.promise, ended.then(({ stdout }) => stdout)]));
    await using served = await Interpreter.connect(models[0].url);
    const { probs } = await served.run({ image: floatsOf("branches/image.f32"), skip: floatsOf("branches/skip.f32") });
    assertNear(probs.data, floatsOf("branches/probs.f32"), 1e-5);
  } finally {
    ctrlC.abort();
  }
  assert.match((await ended).stdout, /"stopped":true/);
}

/** The tests import the sources, which Node will not run in node_modules. So they get a copy of the installed package. */
function addTestsToCopy(): { cwd: string; env: Record<string, string> } {
  const cwd = join(project, "suite");
  cpSync(join(project, "node_modules/tenon"), cwd, { recursive: true });
  for (const part of ["test", "scripts", "examples", "docs/pictures", "deno.json"])
    cpSync(join(root, part), join(cwd, part), { recursive: true });
  mkdirSync(join(cwd, "node_modules"), { recursive: true });
  // Wine shows a link as a plain folder, so each package needs its dependencies beside it.
  for (const name of ["fast-check", "pure-rand", "flatbuffers", "protobufjs", "long"])
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  const [compiler, ...flags] = zigTarget("win32-x64").compilers.C;
  const probe = join(cwd, "probe.dll");
  execFileSync(compiler, [...flags, "-O2", "-shared", join(root, "test/support/probe.c"), "-o", probe]);
  // Each of Node's child processes would otherwise strip the sources' types again.
  const NODE_COMPILE_CACHE = windowsPath(join(scratch, "compile-cache"));
  return {
    cwd,
    env: { NODE_COMPILE_CACHE, TENON_TEST_PROBE: windowsPath(probe), TENON_TEST_EFFORT: "0.1", TENON_OFFLINE: "1" },
  };
}

async function runTests(host: HostName, file: string, suite: WineOptions): Promise<string> {
  const report = join(scratch, `${host}-${file.replaceAll("/", "-")}.xml`);
  // Each backend conforms in its own format. Its others would double the time.
  const choice = file.startsWith("conformance") && {
    TENON_TEST_BACKENDS: Object.keys(MODELS).join(),
    TENON_TEST_LATER_HOST: "1",
  };
  const command = [windowsHostFile(host), ...RUNNER_ARGUMENTS[host](windowsPath(report)), pathOf(file)];
  await execute(command, { ...suite, env: { ...suite.env, ...choice } });
  const results = resultsIn(readFileSync(report, "utf8"));
  const others = results.filter(({ outcome }) => outcome !== "passed").map(({ name }) => name);
  assert.deepEqual(
    others.filter((name) => !EXPECTED_SKIP.test(name)),
    [],
  );
  assert.ok(results.length > others.length, `${file} ran nothing on ${host}`);
  return `${results.length - others.length} passed, ${others.length} skipped`;
}

installRelease();
await addPictureModels();
const suite = addTestsToCopy();
// Each host installs one backend, and runs its model.
const pairs = Object.entries(MODELS).map(([backend, file], at) => ({
  backend,
  file,
  host: HOSTS.at(-1 - at) as HostName,
}));
await performOnEachCore(
  pairs.map(({ backend, host }) => [
    `tenon install ${backend}, on ${host}`,
    async () => void (await execute(tenon(host, "install", backend))),
  ]),
);
await performOnEachCore([
  ...ON_EVERY_HOST.flatMap((file) =>
    HOSTS.map((host): Step => [`${file}, on ${host}`, () => runTests(host, file, suite)]),
  ),
  ...ON_ONE_HOST.map((file): Step => [`${file}, on ${HOSTS[0]}`, () => runTests(HOSTS[0], file, suite)]),
  ...pairs.flatMap(({ file, host }): Step[] => [
    [`a program that uses every entry point, on ${host}`, () => checkProgram(host)],
    [`tenon run and tenon service, on ${host}`, () => checkRunAndService(host, file)],
    [`tenon serve and Ctrl-C, on ${host}`, () => checkServer(host)],
  ]),
  ...OTHER_COMMANDS.map(commandStep),
]);
assert.ok(!existsSync(join(cache, "shim")), "nothing was compiled");
