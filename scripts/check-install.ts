// usage: node scripts/check-install.ts [TARBALL]
// Installs a release as users do, each way into an empty folder, and runs a model there on each host. With no tarball, it makes one.
// The git installs use the last commit. It needs a Node 20 on the PATH, or named by NODE_20.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { cacheFolder, platformName } from "../src/base/places.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { checkPackage } from "./check-package.ts";
import { checkReadmeLines } from "./check-readme-lines.ts";
import { checkShipping } from "./check-shipping.ts";
import { HOSTS, root } from "./hosts.ts";
import { addProgram, checkTypes, everyHost, node20, runOn } from "./user-project.ts";
import { attempt, execute, scratch, shell } from "./user-shell.ts";

assert.match(execute(root, [...node20.run, "--version"]).stdout, /^v20\./, "Name a Node 20 in NODE_20");
const [bun, deno] = HOSTS;
await fetchAsset("node26");

function project(name: string, install: readonly string[]): string {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "name": "user", "type": "module" }');
  execute(folder, install);
  addProgram(folder);
  return folder;
}

/** The project must have onnxruntime-node. */
function checkRegister(folder: string): void {
  const program = `import "tenon/onnxruntime/register";
    import original from "onnxruntime-node";
    import ours from "tenon/onnxruntime";
    console.log(original.InferenceSession === ours.InferenceSession);`;
  writeFileSync(join(folder, "register.js"), program);
  assert.match(execute(folder, [...bun.run, "register.js"]).stderr, /`bun --preload tenon\/onnxruntime\/register`/);
  for (const run of [[...bun.run, "--preload", "tenon/onnxruntime/register"], deno.run, node20.run]) {
    const { stdout, stderr } = execute(folder, [...run, "register.js"]);
    assert.deepEqual([stdout, stderr], ["true\n", ""]);
  }
  console.log("ok: register replaces a static import, and on Bun says to preload it");
}

execute(root, [process.execPath, "src/cli/main.ts", "install", "onnx"]);
const cacheWithoutShim = join(scratch, "cache");
mkdirSync(cacheWithoutShim);
symlinkSync(join(cacheFolder(), "backends"), join(cacheWithoutShim, "backends"));
const noCompiler = { CC: "no-such-compiler", CXX: "no-such-compiler", TENON_CACHE_DIR: cacheWithoutShim };

const tarball = process.argv[2]
  ? resolve(process.env.INIT_CWD ?? "", process.argv[2])
  : execute(root, [process.execPath, "scripts/release.ts", scratch]).stdout.trim();
const byNpm = project("tarball by npm", ["npm", "install", "--ignore-scripts", tarball]);
checkPackage(tarball, byNpm);
runOn(everyHost, byNpm, noCompiler);
const older = join(project("older hosts", ["npm", "install", "bun@1.2.23", "deno@2.4.4"]), "node_modules/.bin");
const olderHosts = [
  { name: "bun 1.2", run: [join(older, "bun")] },
  // The binary itself, because this version's launcher passes on no signals.
  { name: "deno 2.4", run: [join(older, "../deno/deno"), "run", "--allow-all"] },
];
runOn(olderHosts, byNpm, noCompiler);
runOn(everyHost, project("tarball by Bun", [...bun.run, "add", "--ignore-scripts", tarball]), noCompiler);
checkReadmeLines(noCompiler);
assert.ok(!existsSync(join(cacheWithoutShim, "shim")));

for (const { name, run } of [...everyHost, ...olderHosts]) {
  const serving = ["node_modules/tenon/bin/tenon.js", "serve", "--port", "0", "--model", "net=branches/model.onnx"];
  const server = spawn(run[0], [...run.slice(1), ...serving], {
    cwd: byNpm,
    env: { ...shell, ...noCompiler },
    stdio: ["ignore", "pipe", "inherit"],
    timeout: 60_000,
  });
  const ended = once(server, "exit");
  const [announcement] = await Promise.race([once(server.stdout, "data"), ended]);
  assert.match(await (await fetch(`${/http\S+/.exec(`${announcement}`)}/v2/models/net`)).text(), /probs/);
  server.kill();
  assert.deepEqual(await ended, [0, null]);
  console.log(`ok: tenon serve, on ${name}`);
}

const MODULE_FILES = { mnn: "model.mnn", paddle: "model.pdmodel", "paddle-lite": "model.nb" };
for (const [backend, file] of Object.entries(MODULE_FILES)) {
  execute(root, [process.execPath, "src/cli/main.ts", "install", backend]);
  const command = [...node20.run, "node_modules/tenon/bin/tenon.js", "bench", `branches/${file}`, "--runs", "1"];
  assert.match(execute(byNpm, command, noCompiler).stdout, /p50/);
  console.log(`ok: the prebuilt module for ${backend}`);
}

cpSync(join(root, "examples/backend"), join(byNpm, "backend"), { recursive: true });
execute(byNpm, ["cc", "-shared", "-fPIC", "-Inode_modules/tenon/shim", "backend/math.c", "-o", "libmath-backend.so"]);
const withOwnBackend = [...bun.run, "backend/main.ts", join(byNpm, "libmath-backend.so")];
assert.equal(execute(byNpm, withOwnBackend, noCompiler).stdout, "math 2×2 10 20 30 90\n");
console.log("ok: a backend that is built against the package's headers");

assert.match(execute(byNpm, ["npx", "--no-install", "tenon", "nnrt-delegate"], noCompiler).stdout, /prebuilt/);
execute(root, [process.execPath, "src/cli/main.ts", "install", "tflite"]);
const classifying = ["-m", "branches/model.tflite", "-i", "photo.jpg", "-l", "package.json"];
assert.match(execute(byNpm, ["node_modules/.bin/label_classify", ...classifying], noCompiler).stderr, /average time/);
assert.match(execute(byNpm, ["npx", "--no-install", "tenon", "backends"]).stdout, /ONNX Runtime 1/);
const searching = [
  "verify",
  "branches/model.tflite",
  "--against",
  "branches/model.onnx",
  "--runs",
  "1",
  "--search",
  "5",
];
const search = ["node_modules/tenon/bin/tenon.js", ...searching];
assert.match(attempt(byNpm, [...node20.run, ...search], noCompiler).stderr, /npm install --save-dev fast-check/);
checkTypes(byNpm);
copyFileSync(join(root, "test/package/installed-testing.js"), join(byNpm, "testing.js"));
// fast-check 5 needs Node 22.
for (const [version, hosts] of [
  ["4.0.0", [node20]],
  ["5.0.1", HOSTS],
] as const) {
  execute(byNpm, ["npm", "install", "--save-dev", `fast-check@${version}`]);
  assert.match(execute(byNpm, [...hosts[0].run, ...search], noCompiler).stdout, /also agree on 5/);
  for (const { run } of hosts) assert.equal(execute(byNpm, [...run, "testing.js"], noCompiler).stdout, `${version}\n`);
  checkTypes(byNpm);
  console.log(`ok: tenon/testing, a search and the type declarations, with fast-check ${version}`);
}

const LEAST_PERMISSIONS = ["--allow-ffi", "--allow-read", "--allow-env"];
execute(root, [process.execPath, "src/cli/main.ts", "install", "ncnn"]);
copyFileSync(join(root, "test/package/installed-permissions.js"), join(byNpm, "permissions.js"));
const withOnly = (flags: string[]) =>
  attempt(byNpm, [deno.run[0], "run", "--no-prompt", ...flags, "permissions.js"], noCompiler);
assert.equal(withOnly(LEAST_PERMISSIONS).stdout, "ran 10\n");
for (const missing of LEAST_PERMISSIONS)
  assert.match(
    withOnly(LEAST_PERMISSIONS.filter((flag) => flag !== missing)).stdout,
    new RegExp(`^failed: .*${missing}`),
  );
console.log("ok: Deno's least permissions, and the message for each that is missing");

await checkShipping(project("shipping", ["npm", "install", "--ignore-scripts", tarball]));

execute(byNpm, ["npm", "install", "--ignore-scripts", "onnxruntime-node@1.16.3"]);
assert.ok(runOn([node20], byNpm, noCompiler)[0].startsWith(cacheWithoutShim), "a copy that is too old is passed over");
execute(byNpm, ["npm", "install", "--ignore-scripts", "onnxruntime-node@1.31.1"]);
checkRegister(byNpm);
for (const library of runOn(everyHost, byNpm, noCompiler))
  assert.ok(library.startsWith(byNpm), "an installed copy is used first");

chmodSync(join(byNpm, "node_modules/tenon/prebuilt", platformName(), "tenon-service"), 0o644);
runOn([bun], byNpm, noCompiler);

rmSync(join(byNpm, "node_modules/sharp"), { recursive: true });
const withoutSharp = `import { readImage } from "tenon/vision";
  const bmp = "Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAwIBAA==";
  console.log((await readImage(Buffer.from(bmp, "base64"))).data.join());
  await readImage("photo.jpg").catch(({ code, message }) => console.log(code, message));`;
writeFileSync(join(byNpm, "without-sharp.js"), `import { Buffer } from "node:buffer";\n${withoutSharp}`);
for (const { run } of [...everyHost, ...olderHosts])
  assert.match(execute(byNpm, [...run, "without-sharp.js"]).stdout, /^1,2,3\nUNSUPPORTED .*npm install sharp/);
console.log("ok: without sharp, a BMP is read and other images say what to install");
