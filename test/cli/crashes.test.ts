// A vendor's crash in a command. ONNX Runtime dies of SIGFPE when it divides the least int32 by −1.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeNpy } from "../../src/api/tensor/npy.ts";
import { cacheFolder } from "../../src/base/places.ts";
import { Tensor } from "../../src/mod.ts";
import { fixture, negate, node, writeModel } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test, testUnless, testWith } from "../support/test.ts";

const INT = { dtype: "int32", shape: [1] };
const LEAST = -(2 ** 31);
const weight = (value) => ({ ...INT, data: Int32Array.of(value) });
const npy = (value) => writeNpy(Tensor.from([value], [1], { dtype: "int32" }));

const cwd = folderWith({
  "sound.onnx": negate(1),
  "divide.onnx": writeModel({
    inputs: { x: INT },
    outputs: { y: INT },
    nodes: [node("Div", ["x", "by"], ["y"])],
    weights: { by: weight(-1) },
  }),
  // The division is folded as the model loads.
  "folded.onnx": writeModel({
    inputs: { x: INT },
    outputs: { y: INT },
    nodes: [node("Div", ["least", "by"], ["quotient"]), node("Add", ["x", "quotient"], ["y"])],
    weights: { least: weight(LEAST), by: weight(-1) },
  }),
  "least.npy": npy(LEAST),
  "six.npy": npy(6),
});

const tenon = (line, options) => runScript("src/cli/main.ts", line.split(" "), { cwd, ...options });
const UNLESS_X86 = process.arch !== "x64" && "only x86 traps on that division";

testUnless(UNLESS_X86, "a crash in a load or a run is an error of every command that opens a model", async () => {
  const lines = [
    "info folded.onnx",
    "classify folded.onnx a.png",
    "detect folded.onnx a.png",
    "verify divide.onnx --against folded.onnx",
    "verify folded.onnx --against divide.onnx",
    ...["run", "bench", "bench --all", "tune"].map((command) => `${command} divide.onnx -i least.npy`),
  ];
  for (const line of lines) {
    const { code, stdout, stderr } = await tenon(`${line} --json`);
    assert.equal(code, 1, `${line}: ${stderr}`);
    assert.match(stdout, /ONNX Runtime crashed.*SIGFPE/, line);
  }
});

testUnless(UNLESS_X86, "--implementation local opts out", async () => {
  const prefix = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh"];
  assert.match(String((await tenon("info folded.onnx --implementation local", { prefix })).code), /^SIG/);
});

test("bench times a model in its own process, as a program would, and reads a piped input once", async () => {
  let pid = 0;
  const prefix = ["bash", "-c", 'exec "$@" < <(cat six.npy)', "bash"];
  const onStart = (child) => (pid = child.pid);
  const { stdout, stderr } = await tenon("bench divide.onnx -i /dev/stdin --runs 3 --json", { prefix, onStart });
  assert.deepEqual([JSON.parse(stdout).placement?.pid, stderr], [pid, ""]);
});

test("the config that tune finds does not say where the command ran the model", async () => {
  const { stdout } = await tenon("tune sound.onnx --backend onnx --threads 1 --seconds 0.01 --json");
  assert.deepEqual(JSON.parse(stdout).config, { backend: "onnx", threads: 1 });
});

test("a model that is one of the command's descriptors reaches its process", async () => {
  const prefix = ["sh", "-c", 'exec "$@" < divide.onnx', "sh"];
  const { stdout, stderr } = await tenon("run /dev/stdin -i six.npy", { prefix });
  assert.match(stdout, /^y +int32 +\[1\] +-6\n/, stderr);
});

test("where no service can start, a command warns and runs the model itself", async () => {
  assert.equal((await tenon("info divide.onnx")).code, 0);
  const [cache, shims] = [folderWith(), join(cacheFolder(), "shim")];
  symlinkSync(join(cacheFolder(), "backends"), join(cache, "backends"));
  mkdirSync(join(cache, "shim"));
  for (const name of readdirSync(shims).filter((name) => !existsSync(join(shims, name, "tenon-service"))))
    symlinkSync(join(shims, name), join(cache, "shim", name));
  const { code, stdout, stderr } = await tenon("run divide.onnx -i six.npy", {
    env: { TENON_CACHE_DIR: cache, CC: "no-such-compiler" },
  });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /-6\n/);
  assert.match(stderr, /warning: The model runs in this process.*no-such-compiler/);
});

testWith(["mnn"], "one flipped bit in an MNN file is an error", async () => {
  const bytes = readFileSync(fixture("branches/model.mnn"));
  bytes[1814] ^= 1 << 3;
  const { code, stderr } = await tenon("info flipped.mnn", { cwd: folderWith({ "flipped.mnn": bytes }) });
  assert.equal(code, 1);
  assert.match(stderr, /^tenon: Cannot load .*flipped\.mnn: MNN crashed as it loaded the model.*SIGSEGV/);
});
