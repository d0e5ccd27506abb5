import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeChecksums } from "../../../src/api/install/checksums.ts";
import { platformName } from "../../../src/base/places.ts";
import { runTask } from "../../../src/base/task.ts";
import { compileOnce } from "../../../src/ffi/compile.ts";
import { fixture } from "../../support/models.ts";
import { folderWith, repeat, runScript, withEmptyCache } from "../../support/process.ts";
import { test, testOnOneHost, testUnless, testWith } from "../../support/test.ts";

test("the first opens fetch the pinned library once and say so; install then verifies, repairs and loads it", async () => {
  const env = withEmptyCache({ TENON_OFFLINE: "" });
  const first = await runScript("test/api/install/install.program.ts", ["open"], { env });
  assert.equal(first.code, 0, first.stderr);
  assert.match(
    first.stderr,
    /^\[tenon\] Fetching ONNX Runtime .*onnxruntime-node@1.31.1 \(MIT licence\).*TENON_OFFLINE=1[^\n]*\n$/,
  );
  const library = first.stdout.trim();
  assert.deepEqual(readdirSync(dirname(dirname(library))).length, 1);

  const install = async (extra) =>
    JSON.parse(
      (await runScript("src/cli/main.ts", ["install", "onnx", "--json"], { env: { ...env, ...extra } })).stdout,
    );
  assert.deepEqual(await install(), { backend: "onnx", version: "1.31.1", licence: "MIT", library, fetched: false });
  truncateSync(library, 1_000_000);
  assert.match((await install({ TENON_OFFLINE: "1" })).error.message, /TENON_OFFLINE/);
  const again = await runScript("test/api/install/install.program.ts", ["openSync"], { env });
  assert.deepEqual([again.code, again.stdout.trim()], [0, library]);
  assert.equal((await install()).fetched, false);

  // The files are whole by their checksums, as are those that need a newer system.
  writeFileSync(library, "not for this machine");
  rmSync(join(dirname(library), "SHA256SUMS"));
  await runTask(writeChecksums(dirname(library)));
  const { error } = await install();
  assert.equal(error.code, "INSTALL_FAILED");
  assert.match(error.message, /ONNX Runtime is at .* but does not load here: ./);
});

async function assertLeavesNothing(mode, cause) {
  const env = withEmptyCache({ TENON_OFFLINE: "" });
  const { stdout } = await runScript("test/api/install/install.program.ts", [mode], { env });
  assert.match(stdout, /^INSTALL_FAILED/);
  assert.match(stdout, cause);
  const backends = join(env.TENON_CACHE_DIR, "backends");
  assert.deepEqual(existsSync(backends) && readdirSync(backends), []);
}

testOnOneHost("a package with the wrong hash, or none at all, leaves nothing installed", async () => {
  await assertLeavesNothing("wrong-hash", /SHA-256 [\da-f]{64}, not the pinned 0{64}/);
  await assertLeavesNothing("no-version", /(npm|bun|deno)(.exe)? failed/);
});

testOnOneHost("a package that has no library leaves nothing installed", () =>
  assertLeavesNothing("no-library", /the package has no ONNX Runtime library/),
);

const skipReason = platformName() !== "linux-x64" && "needs linux-x64";
/** A test that needs pip is among those of a backend that comes from PyPI, and so is not in the quick run. */
const withPip = (backend, name, body) =>
  skipReason ? testUnless(skipReason, name, body) : testWith([backend], name, body);
const onOneHostWithPip = (backend, name, body) =>
  testOnOneHost(name, body, skipReason ? { skipReason } : { needs: [backend] });
const tenon = (args, env, options) => runScript("src/cli/main.ts", args, { env, ...options });

onOneHostWithPip("tflite", "a wheel with the wrong hash leaves nothing installed", () =>
  assertLeavesNothing("wrong-wheel", /DO NOT MATCH THE HASHES|Hash mismatch/),
);

onOneHostWithPip(
  "mnn",
  "install wraps a Python extension for another machine's folder, which works wherever it is moved",
  async () => {
    const [env, to] = [withEmptyCache({ TENON_OFFLINE: "" }), join(folderWith(), "for the board, 板")];
    const { code, stderr } = await tenon(["install", "mnn", "--platform", "linux-x64", "--to", to], env);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /mnn@3\.6\.1 \(BSD-3-Clause licence\).*Wrapping _mnncengine/s);
    assert.deepEqual(
      [readdirSync(to), existsSync(join(env.TENON_CACHE_DIR, "backends"))],
      [["mnn-3.6.1-linux-x64"], false],
    );

    const moved = join(folderWith(), "moved");
    renameSync(to, moved);
    execFileSync("sha256sum", ["--check", "--quiet", "SHA256SUMS"], { cwd: join(moved, "mnn-3.6.1-linux-x64") });
    // A checkout compiles the module on first use, and this PATH has no compiler.
    await runTask(compileOnce("mnn"));
    const withNoPython = {
      ...withEmptyCache(),
      TENON_BACKEND_LIBRARY_DIR: moved,
      PATH: folderWith(),
      LD_BIND_NOW: "1",
    };
    const { stdout } = await tenon(["info", fixture("branches/model.mnn"), "--json"], withNoPython);
    assert.equal(JSON.parse(stdout).placement.library, join(moved, "mnn-3.6.1-linux-x64/libMNN.so"));
  },
);

onOneHostWithPip(
  "tflite",
  "install gets another platform's library, and checks the glibc that its files need",
  async () => {
    const [env, to] = [withEmptyCache({ TENON_OFFLINE: "" }), folderWith()];
    const installFor = async (glibc) =>
      JSON.parse(
        (await tenon(["install", "tflite", "--platform", "linux-arm64", "--to", to, "--glibc", glibc, "--json"], env))
          .stdout,
      );
    // The wheel's tag says 2.27.
    const refusal = /needs glibc 2\.34, and that machine has 2\.31/;
    assert.match((await installFor("2.31")).error.message, refusal);
    assert.deepEqual(readdirSync(to), []);

    const { library, needs } = await installFor("2.34");
    const AARCH64 = 183;
    assert.equal(readFileSync(library).readUInt16LE(18), AARCH64);
    assert.deepEqual(needs, { glibc: "2.34", glibcxx: "3.4.30" });
    assert.match((await installFor("2.31")).error.message, refusal);
  },
);

testOnOneHost(
  "install names every missing tool, or what it cannot do, before it downloads anything",
  async () => {
    const env = withEmptyCache({ TENON_OFFLINE: "", PATH: folderWith() });
    const arm = ["--platform", "linux-arm64", "--to", join(env.TENON_CACHE_DIR, "backends")];
    const cases = [
      [["ncnn"], 1, /PATH: pip; cmake; ninja or make; a C compiler .*; a C\+\+ compiler/],
      [["openvino"], 1, /PATH: pip or uv\n/],
      [["mnn", ...arm], 1, /a C compiler for linux-arm64 \(aarch64-linux-gnu-gcc.*readelf/],
      [["paddle", ...arm], 1, /no package for linux-arm64/],
      [["ncnn", ...arm.with(1, "win32-x64")], 1, /no ncnn on Windows/],
      [["tnn"], 1, /publish no package/],
      [["qnn@9"], 2, /"2\.7\.0", "2\.3\.0"/],
      [["tflite", "--platform", "linux-arm64"], 2, /needs --to/],
      [["tflite", "--glibc", "2.31"], 2, /--glibc is for an install with --to/],
      [["tflite", ...arm, "--glibc", "new"], 2, /a version such as 2\.31/],
      [["onnx", "--gpu"], 1, /PATH: pip or uv\n/],
      [["onnx", "--gpu", ...arm.with(1, "darwin-arm64")], 1, /no package for darwin-arm64/],
      [["onnx@1.31.1", "--gpu"], 2, /pinned only without --gpu/],
      [["qnn", "--gpu"], 2, /--gpu is for onnx/],
    ];
    await repeat(cases.length, async (index) => {
      const [args, expected, cause] = cases[index];
      const { code, stderr } = await tenon(["install", ...args], env);
      assert.deepEqual([code, /Fetching/.test(stderr)], [expected, false], stderr);
      assert.match(stderr, cause);
    });
    assert.ok(!existsSync(join(env.TENON_CACHE_DIR, "backends")));
  },
  { skipReason },
);

testUnless(skipReason, "each host finds that a tool is missing", async () => {
  const { stderr } = await tenon(["install", "openvino"], withEmptyCache({ TENON_OFFLINE: "", PATH: folderWith() }));
  assert.match(stderr, /PATH: pip or uv\n/);
});

withPip(
  "tflite",
  "an install that is interrupted leaves nothing, and what a killed one leaves is cleared by the next",
  async () => {
    for (const signal of ["SIGINT", "SIGKILL"]) {
      const env = withEmptyCache({ TENON_OFFLINE: "" });
      // After child.kill, Deno reports the signal whatever the child's exit code was.
      let isSent = false;
      const interrupt = (child) =>
        child.stderr.on("data", (text) => {
          if (!isSent && /Downloading|Using cached/.test(text)) isSent = process.kill(child.pid, signal);
        });
      const { code } = await tenon(["install", "tflite"], env, { onStart: interrupt });
      const left = readdirSync(join(env.TENON_CACHE_DIR, "backends")).map((name) => name.slice(0, 14));
      assert.deepEqual([code, left], signal === "SIGINT" ? [130, []] : [signal, [".tenon-partial"]]);
      assert.match((await tenon(["backends", "tflite"], env)).stdout, /^tflite: LiteRT is not found/);
      if (signal === "SIGINT") continue;
      const together = await Promise.all([1, 2].map(() => tenon(["install", "tflite"], env)));
      assert.deepEqual(
        together.map(({ code }) => code),
        [0, 0],
      );
      assert.deepEqual(readdirSync(join(env.TENON_CACHE_DIR, "backends")), ["tflite-2.4.1-linux-x64"]);
    }
  },
);

test("a bundle for Windows refuses a backend that Windows lacks, and makes nothing", async () => {
  const to = folderWith();
  const { code, stderr } = await tenon(["bundle", "tnn", "--platform", "win32-x64", "--to", to], withEmptyCache());
  assert.match(stderr, /no TNN on Windows/);
  assert.deepEqual([code, readdirSync(to)], [1, []]);
});
