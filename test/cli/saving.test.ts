// No command replaces what it reads, or what it did not write, without --force.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { readNpy, writeNpy } from "../../src/api/tensor/npy.ts";
import { platformName } from "../../src/base/places.ts";
import { Tensor } from "../../src/mod.ts";
import { addWeights, negate, ramp } from "../support/models.ts";
import { folderWith, repeat, runScript } from "../support/process.ts";
import { test } from "../support/test.ts";

const tenon = (line, cwd, options) => runScript("src/cli/main.ts", line.split(" "), { cwd, ...options });
const npy = (length) => writeNpy(Tensor.from(ramp(length, 1), [length]));

async function succeed(line, cwd) {
  const { code, stderr } = await tenon(line, cwd);
  assert.equal(code, 0, `${line}: ${stderr}`);
}

/** Every file's content, by its name. */
function contentsOf(folder) {
  const names = fs.readdirSync(folder, { recursive: true }).sort();
  const read = (file) => (fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, "hex") : "");
  return Object.fromEntries(names.map((name) => [name, read(join(folder, name))]));
}

async function assertRefused(cases, cwd, options) {
  const before = contentsOf(cwd);
  await repeat(cases.length, async (at) => {
    const [line, reason] = cases[at];
    const { code, stderr } = await tenon(line, cwd, options);
    assert.deepEqual([code, reason.test(stderr)], [1, true], `${line}: ${stderr}`);
  });
  assert.deepEqual(contentsOf(cwd), before);
}

const READ = /without --force: it is one of the files that are read/;
const FOREIGN = /without --force: it is not an earlier output/;

test("run and encrypt keep what they read, by whatever name", async () => {
  // The weights, the input and the output have one size.
  const weights = new Uint8Array(ramp(8).buffer);
  const cwd = folderWith({
    "in/m.onnx": addWeights(ramp(8), "w"),
    "in/w": weights,
    x: weights,
    "y.npy": npy(8),
    secret: weights,
  });
  fs.symlinkSync("in", join(cwd, "linked"));
  fs.symlinkSync("in/w", join(cwd, "soft"));
  fs.linkSync(join(cwd, "in/w"), join(cwd, "hard"));
  await succeed("encrypt in/m.onnx --key-file secret -o sealed", cwd);
  const lines = [
    ...["linked/m.onnx", "absent/../in/w", "soft", "hard", "./x"].map((target) => `run in -i x -o ${target}`),
    "run in/m.onnx -i y.npy --out-dir .",
    "run sealed --key-file secret -i x -o secret",
    "encrypt in/m.onnx --key-file secret -o soft",
  ];
  await assertRefused(
    lines.map((line) => [line, READ]),
    cwd,
  );
});

test("run and encrypt keep a model, a key or a library that they have nothing to do with, until they are forced", async () => {
  const raw = new Uint8Array(ramp(8).buffer);
  const others = {
    "other.onnx": negate(3),
    "pair.bin": raw,
    "raw.key": raw,
    text: "0123456789abcdef0123456789abcdef",
    library: Buffer.from("\x7fELF".padEnd(64, "\0")),
    "key.json": '{"kty":"oct","k":"c2VjcmV0"}',
    "model.npy": negate(3),
  };
  const cwd = folderWith({ ...others, "pair.param": "7767517\n", "m.onnx": negate("n"), "x.npy": npy(8) });
  const lines = [
    ...Object.keys(others).map((name) => `run m.onnx -i x.npy -o ${name}`),
    "encrypt m.onnx --key k -o other.onnx",
  ];
  await assertRefused(
    lines.map((line) => [line, FOREIGN]),
    cwd,
  );
  await succeed("run m.onnx -i x.npy -o x.npy --force", cwd);
  assert.equal(readNpy(fs.readFileSync(join(cwd, "x.npy")), "x").data[0], -1);
  await succeed("encrypt m.onnx --key k -o other.onnx --force", cwd);
  assert.match(fs.readFileSync(join(cwd, "other.onnx"), "latin1"), /^TENONENC/);
});

test("a command replaces its own earlier output, through a link and with the same mode", async () => {
  const cwd = folderWith({ "m.onnx": negate("n"), "short.npy": npy(2), "long.npy": npy(300) });
  fs.symlinkSync("kept/y.raw", join(cwd, "link"));
  const targets = ["y.npy", "y.json", "link"];
  await repeat(targets.length, async (at) => {
    const file = join(cwd, targets[at]);
    await succeed(`run m.onnx -i long.npy -o ${targets[at]}`, cwd);
    fs.chmodSync(file, 0o600);
    await succeed(`run m.onnx -i short.npy -o ${targets[at]}`, cwd);
    assert.deepEqual([fs.statSync(file).size < 200, fs.statSync(file).mode & 0o777], [true, 0o600]);
  });
  assert.deepEqual([...new Float32Array(new Uint8Array(fs.readFileSync(join(cwd, "kept/y.raw"))).buffer)], [-1, -2]);
  for (const key of ["old", "new"]) await succeed(`encrypt m.onnx --key ${key}`, cwd);
  await succeed("run m.onnx.enc --key new -i short.npy -o /dev/null", cwd);
});

test("a write that fails leaves the old file whole", async () => {
  const cwd = folderWith({
    "m.onnx": addWeights(ramp(100_000)),
    "x.npy": npy(100_000),
    "y.npy": npy(1),
    "m.onnx.enc": "TENONENC",
  });
  await succeed("info m.onnx", cwd);
  const prefix = ["bash", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "bash"];
  const cases = [
    ["run m.onnx -i x.npy -o y.npy --implementation local", /Cannot write y\.npy/],
    ["encrypt m.onnx --key k", /Cannot write .*m\.onnx\.enc/],
  ];
  await assertRefused(cases, cwd, { prefix });
});

test("bundle and install --to keep a library that the user has added or changed", async () => {
  const own = `board/onnx-1.31.1-${platformName()}`;
  const cwd = folderWith({ [`${own}/libonnxruntime.so`]: "mine" });
  for (const _ of [1, 2]) await succeed("bundle rknn", cwd);
  fs.writeFileSync(join(cwd, "tenon-native/librknnrt.so"), "mine");
  fs.appendFileSync(join(cwd, "tenon-native/NOTICE"), "mine");
  const cases = [
    ["bundle rknn", /without --force: it has "NOTICE", "librknnrt\.so"/],
    ["install onnx --to board", /without --force: it has "libonnxruntime\.so"/],
  ];
  await assertRefused(cases, cwd);
  await succeed("bundle rknn --force", cwd);
  assert.deepEqual(fs.readdirSync(cwd).sort(), ["board", "tenon-native"]);
  assert.ok(!fs.existsSync(join(cwd, "tenon-native/librknnrt.so")));
});
