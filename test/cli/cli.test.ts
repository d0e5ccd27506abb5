import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readNpy, writeNpy } from "../../src/api/tensor/npy.ts";
import { Tensor, version } from "../../src/mod.ts";
import { assertNear } from "../support/expect.ts";
import {
  counter,
  FOREVER,
  fixture,
  float,
  floatsOf,
  identity,
  negate,
  node,
  ramp,
  sumAndDifference,
  withUnusedWeight,
  writeModel,
} from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test, testUnless } from "../support/test.ts";

const tenon = (args, options) => runScript("src/cli/main.ts", args, options);

async function output(args, options) {
  const { code, stdout, stderr } = await tenon(args, options);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return args.includes("--json") ? JSON.parse(stdout) : stdout;
}

const [model, image, skip] = ["model.onnx", "image.f32", "skip.f32"].map((name) => fixture(`branches/${name}`));

test("help lists the commands and each one's flags", async () => {
  assert.match(await output(["--help"]), /backends.*install BACKEND.*info MODEL.*run MODEL.*bench MODEL/s);
  assert.match(await output(["run", "-h"]), /--input.*--out-dir.*--json/s);
  assert.equal(await output(["--version"]), `${version}\n`);
});

test("a wrong command line exits with 2, and a failure with 1", async () => {
  const cwd = folderWith({
    "forever.onnx": counter(),
    "steps.npy": writeNpy(Tensor.from([FOREVER], [], { dtype: "int64" })),
    x: new Uint8Array(4),
  });
  const cases = [
    [[], 2, /No command/],
    [["constructor"], 2, /not a command/],
    [["info"], 2, /needs a MODEL/],
    [["info", model, "--fast"], 2, /--fast/],
    [["info", model, "--threads", "two"], 2, /--threads.*"two"/],
    [["install", "torch"], 2, /"torch".*onnx/],
    [["run", model, "-i", image], 2, /"skip" is missing/],
    [["run", model, "-i", `imag=${image}`], 2, /names none of "image", "skip"/],
    [["run", model, "-i", skip, "-i", skip], 1, /1512 bytes.*"image".*2652/],
    [["run", model, "-i", "gone.npy", "-i", skip], 1, /gone.npy.*no such file/],
    [["run", "forever.onnx", "-i", "steps.npy", "-i", "x", "--timeout", "20"], 1, /timeout of 20 ms/],
    [["info", "gone.onnx"], 1, /gone.onnx.*no such file/],
  ];
  for (const [args, expected, message] of cases) {
    const { code, stdout, stderr } = await tenon(args, { cwd });
    assert.deepEqual([code, stdout], [expected, ""], stderr);
    assert.match(stderr, message);
  }
  assert.equal(JSON.parse((await tenon(["info", "gone.onnx", "--json"])).stdout).error.code, "INVALID_MODEL");
});

test("backends says what is found and where, or why not", async () => {
  assert.match(
    await output(["backends"]),
    /^onnx: ONNX Runtime 1\.31\.1\n {2}library: (\/.*lib|[A-Z]:\\.*)onnxruntime/,
  );
  const env = { TENON_BACKEND_LIBRARY_DIR: folderWith() };
  assert.match(
    await output(["backends"], { env }),
    /is not found\n {2}tried .*\n {2}fix: correct TENON_BACKEND_LIBRARY_DIR/,
  );
  const [{ name, found, tried }] = await output(["backends", "--json"], { env });
  assert.deepEqual([name, found, tried[0].path], ["onnx", false, env.TENON_BACKEND_LIBRARY_DIR]);
});

test("info shows the tensors", async () => {
  assert.match(
    await output(["info", model]),
    /input 0 +image +float32 +\[1, 3, 13, 17\].*output 1 +probs +float32 +\[1, 10\]/s,
  );
  assert.deepEqual((await output(["info", model, "--json"])).outputs[1], {
    index: 1,
    name: "probs",
    dtype: "float32",
    shape: [1, 10],
  });
});

test("run reads raw and .npy inputs, and writes .npy, raw and JSON outputs", async () => {
  const asFloat64 = Tensor.from(Float64Array.from(floatsOf("branches/skip.f32")), [1, 6, 7, 9]);
  const cwd = folderWith({ "a=b 模.npy": writeNpy(asFloat64) });
  const inputs = ["-i", "skip=a=b 模.npy", "-i", image];
  assert.match(
    await output(["run", model, ...inputs, "-o", "probs=p.raw", "--out-dir", "out"], { cwd }),
    /saved as p.raw/,
  );
  assertNear(
    new Float32Array(new Uint8Array(readFileSync(join(cwd, "p.raw"))).buffer),
    floatsOf("branches/probs.f32"),
    1e-5,
  );
  const features = readNpy(readFileSync(join(cwd, "out/features.npy")), "features");
  assert.deepEqual(features.shape, [1, 5, 7, 9]);
  assertNear(features.data, floatsOf("branches/features.f32"), 1e-5);
  assertNear(
    (await output(["run", model, ...inputs, "--json"], { cwd })).outputs[1].data,
    floatsOf("branches/probs.f32"),
    1e-5,
  );
});

test("run takes a shape for raw data, and prints what JSON cannot hold as strings", async () => {
  const wide = BigInt64Array.of(1n, 2n ** 53n + 1n);
  const cwd = folderWith({ "m.onnx": identity({ dtype: "int64", shape: ["a", "b"] }), x: new Uint8Array(wide.buffer) });
  assert.match((await tenon(["run", "m.onnx", "-i", "x"], { cwd })).stderr, /--shape/);
  const { outputs } = await output(["run", "m.onnx", "-i", "x", "--shape", "x=2,1", "--json"], { cwd });
  assert.deepEqual(outputs, [{ name: "y", dtype: "int64", shape: [2, 1], data: [1, "9007199254740993"] }]);
});

test("a model's own names stay text on the terminal, and stay inside --out-dir", async () => {
  const names = ["../up", "a/b", "a_b", "\x1b[31mred"];
  const outputs = Object.fromEntries(names.map((name) => [name, float(1)]));
  const bytes = writeModel({
    inputs: { x: float(1) },
    outputs,
    nodes: names.map((name) => node("Neg", ["x"], [name])),
  });
  const cwd = folderWith({ "m.onnx": bytes, x: new Uint8Array(ramp(1).buffer) });
  assert.ok(!(await output(["run", "m.onnx", "-i", "x", "--out-dir", "out"], { cwd })).includes("\x1b"));
  assert.deepEqual([readdirSync(cwd).sort(), readdirSync(join(cwd, "out")).length], [["m.onnx", "out", "x"], 4]);
});

test("bench gives p50, p99 and runs a second", async () => {
  const cwd = folderWith({ "m.onnx": negate("n", 2) });
  const { runs, p50, p99, runsPerSecond, inputs } = await output(
    ["bench", "m.onnx", "--runs", "300", "-s", "5x2", "--json"],
    { cwd },
  );
  assert.deepEqual([runs, inputs], [300, [{ name: "x", shape: [5, 2] }]]);
  assert.ok(p50 > 0 && p99 >= p50 && runsPerSecond > 0);
  assert.match(await output(["bench", "m.onnx", "--seconds", "0.05"], { cwd }), /x \[1, 2\].*p50.*p99.*runs a second/s);
});

test("bench asks for the shape of an input that is open in more than its batch", async () => {
  const cwd = folderWith({ "m.onnx": negate("n", 3, "height", "width"), "state.onnx": negate(2, "batch_size", 4) });
  for (const flags of [[], ["--all"]]) {
    const { code, stderr } = await tenon(["bench", "m.onnx", "--runs", "1", ...flags], { cwd });
    assert.equal(code, 2);
    assert.match(stderr, /add --shape x=1,3,height,width/);
  }
  assert.match(await output(["bench", "state.onnx", "--runs", "1"], { cwd }), /x \[2, 1, 4\]/);
});

test("a made-up input takes the sizes that were given for axes of the same names", async () => {
  const cwd = folderWith({ "m.onnx": sumAndDifference("batch", "length") });
  const text = await output(["bench", "m.onnx", "--runs", "1", "--shape", "b=2,5"], { cwd });
  assert.match(text, /a \[2, 5\].*b \[2, 5\]/s);
});

test("info describes a model that cannot be compiled, and leaves out the vendor's warnings", async () => {
  const graph = { inputs: { x: float("n", 3) }, outputs: { y: float(7) }, nodes: [node("Frob", ["x"], ["y"])] };
  const cwd = folderWith({ "odd.onnx": writeModel(graph), "noisy.onnx": withUnusedWeight("idle") });
  assert.match(
    await output(["info", "odd.onnx"], { cwd }),
    /x +float32 +\[n, 3\].*y +float32 +\[7\].*cannot run here.*Frob/s,
  );
  assert.match((await output(["info", "odd.onnx", "--json"], { cwd })).cannotRun, /Frob/);
  assert.equal((await tenon(["info", "odd.onnx", "--threads", "1"], { cwd })).code, 1);
  assert.doesNotMatch(await output(["info", "noisy.onnx"], { cwd }), /idle/);
});

testUnless(!existsSync("/dev/full") && "needs /dev/full", "output that cannot be written is a failure", async () => {
  const { code, stderr } = await tenon(["info", model], { prefix: ["sh", "-c", '"$@" > /dev/full', "sh"] });
  assert.equal(code, 1);
  assert.match(stderr, /^tenon: Cannot write to stdout/);
});
