// Makes a release, installs it as users do, each way into an empty folder, and runs a model there on each host.
// The git installs use the last commit. It needs a Node 20 on the PATH, or named by NODE_20.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder, platformName } from "../src/base/places.ts";
import { checksumDecoder } from "../test/api/text/decoders.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { checkPackage } from "./check-package.ts";
import { checkShipping } from "./check-shipping.ts";
import { ALL_HOSTS, HOSTS, root } from "./hosts.ts";
import { attempt, execute, scratch, shell } from "./user-shell.ts";

const node20 = { name: "node 20", run: [process.env.NODE_20 ?? "node"] };
assert.match(execute(root, [...node20.run, "--version"]).stdout, /^v20\./, "Name a Node 20 in NODE_20");
const [bun, deno] = HOSTS;
await fetchAsset("node26");
const everyHost = [...ALL_HOSTS, node20];

function project(name: string, install: readonly string[]): string {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "name": "user", "type": "module" }');
  cpSync(join(root, "test/fixtures/branches"), join(folder, "branches"), { recursive: true });
  writeFileSync(join(folder, "decoder.onnx"), checksumDecoder());
  copyFileSync(join(root, "test/package/installed.js"), join(folder, "main.js"));
  copyFileSync(join(root, "examples/grace_hopper.jpg"), join(folder, "photo.jpg"));
  execute(folder, install);
  return folder;
}

/** Returns the library that was used. */
function runOn(hosts: readonly { name: string; run: readonly string[] }[], folder: string, env = {}): string[] {
  return hosts.map(({ name, run }) => {
    const { stdout, stderr } = execute(folder, [...run, "main.js"], { TENON_OFFLINE: "1", ...env });
    assert.equal(stderr, "");
    assert.match(
      execute(folder, [...run, "node_modules/tenon/bin/tenon.js", "info", "branches/model.onnx"], env).stdout,
      /probs/,
    );
    console.log(`ok: ${folder.slice(scratch.length + 1)}, on ${name}`);
    return stdout.trim();
  });
}

execute(root, [process.execPath, "src/cli/main.ts", "install", "onnx"]);
const cacheWithoutShim = join(scratch, "cache");
mkdirSync(cacheWithoutShim);
symlinkSync(join(cacheFolder(), "backends"), join(cacheWithoutShim, "backends"));
const noCompiler = { CC: "no-such-compiler", CXX: "no-such-compiler", TENON_CACHE_DIR: cacheWithoutShim };

const tarball = execute(root, [process.execPath, "scripts/release.ts", scratch]).stdout.trim();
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
runOn(everyHost, project("git by npm", ["npm", "install", `git+file://${root}`]), noCompiler);
runOn([bun], project("git by Bun", [...bun.run, "add", `git+file://${root}`]));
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

assert.match(execute(byNpm, ["npx", "--no", "tenon", "nnrt-delegate"], noCompiler).stdout, /prebuilt/);
execute(root, [process.execPath, "src/cli/main.ts", "install", "tflite"]);
const classifying = ["-m", "branches/model.tflite", "-i", "photo.jpg", "-l", "package.json"];
assert.match(execute(byNpm, ["node_modules/.bin/label_classify", ...classifying], noCompiler).stderr, /average time/);
assert.match(execute(byNpm, ["npx", "--no", "tenon", "backends"]).stdout, /ONNX Runtime 1/);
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
const search = [...node20.run, "node_modules/tenon/bin/tenon.js", ...searching];
assert.match(attempt(byNpm, search, noCompiler).stderr, /npm install --save-dev fast-check/);
execute(byNpm, ["npm", "install", "--save-dev", "fast-check@4.0.0"]);
assert.match(execute(byNpm, search, noCompiler).stdout, /also agree on 5/);
console.log("ok: a search says that it needs fast-check, and works with the oldest that is allowed");
copyFileSync(join(root, "test/package/installed-types.program.ts"), join(byNpm, "types.ts"));
execute(byNpm, [
  join(root, "node_modules/.bin/tsc"),
  "--strict",
  "--noEmit",
  "--module",
  "nodenext",
  "--target",
  "esnext",
  "types.ts",
]);
console.log("ok: the command and the type declarations");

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
