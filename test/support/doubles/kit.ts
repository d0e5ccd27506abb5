// Builds and controls the TEST DOUBLES of the libraries that exist only on boards.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";
import { surveyBackend } from "../../../src/api/backends/survey.ts";
import { cString, host, readText } from "../../../src/ffi/shim.ts";
import { Interpreter, TenonError } from "../../../src/mod.ts";
import { assetFolder } from "../assets.ts";
import { compileLibrary } from "../compiler.ts";
import { recorded } from "../log.ts";
import { root } from "../process.ts";

const here = import.meta.dirname;

/**
 * Made once for these `contents`, and found again by other processes. `make` writes the path that it is given.
 * The first file stays, since a process would load a replaced library a second time, with counts of its own.
 */
function madeOnce(folder, name, contents, make) {
  const hash = contents.reduce((sum, part) => sum.update(part), createHash("sha256").update(name));
  const path = join(folder, hash.digest("hex").slice(0, 16), name);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${dirname(path)}.${process.pid}`;
  make(partial);
  try {
    linkSync(partial, path);
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
  }
  rmSync(partial);
  return path;
}

/** The path of a model file for a double. */
export const doubleFile = (name, bytes) =>
  madeOnce(join(tmpdir(), "tenon-doubles"), name, [bytes], (path) => writeFileSync(path, bytes));

const libraries = new Map();

/** The library that a backend's double/ folder makes, under the vendor's name for it. `flags` make a variant. */
export function doubleLibrary(backend, file, ...flags) {
  const key = [backend, file, ...flags].join();
  if (libraries.has(key)) return libraries.get(key);
  // Tenon opens ONNX Runtime first, so that its one environment logs to Tenon.
  const onnx = `-DONNX_RUNTIME=${JSON.stringify(surveyBackend(backendNamed("onnx")).runtime.library)}`;
  const files = [here, join(root, "test/api/backends", backend, "double")].flatMap((at) =>
    readdirSync(at).map((name) => join(at, name)),
  );
  const sources = files.filter((name) => /\.(c|h|def)$/.test(name)).sort();
  const options = ["-std=c11", "-O2", "-fvisibility=hidden", "-pthread", onnx, ...flags, "-ldl", "-lm"];
  const contents = [process.env.CC ?? "", ...options, ...sources.map((source) => readFileSync(source))];
  for (const name of ["api.h", "constants.def", "functions.def"])
    contents.push(readFileSync(join(root, "shim/backends/onnx", name)));
  const build = () => compileLibrary(...sources.filter((name) => name.endsWith(".c")), ...options);
  libraries.set(
    key,
    madeOnce(assetFolder("doubles"), file, contents, (path) => copyFileSync(build(), path)),
  );
  return libraries.get(key);
}

const controls = new Map();

/** The kit.c in a double, in this process. */
export function controlOf(library) {
  if (controls.has(library)) return controls.get(library);
  const { double_restart, double_set, double_read } = host().open(library, {
    double_restart: { parameters: ["i32"], result: "i32" },
    double_set: { parameters: ["buffer", "f64"], result: "i32" },
    double_read: { parameters: ["buffer", "i32"], result: "i32" },
  });
  controls.set(library, {
    /** Forgets the counts and any violation. The call of that number, from 1, will fail. */
    restart: (failing = 0) => double_restart(failing),
    /** They hold until the result is disposed of. */
    set(settings) {
      for (const [name, value] of Object.entries(settings)) double_set(cString(name), Number(value));
      return { [Symbol.dispose]: () => double_set(cString(""), 0) };
    },
    read() {
      const lines = readText(double_read)
        .split("\n")
        .map((line) => line.split("\t"));
      const all = (topic) => lines.filter(([first]) => first === topic).map(([, ...rest]) => rest);
      const [[steps], [failed], [violation]] = ["steps", "failed", "violation"].map((topic) => all(topic)[0]);
      const counts = Object.fromEntries(all("count").map(([name, value]) => [name, Number(value)]));
      return { steps: Number(steps), failed, violation, live: all("live").flat().sort(), counts };
    },
  });
  return controls.get(library);
}

/** Runs `action` with these settings. It must break no rule and leave no handle. Returns the double's counts. */
export async function watched(library, settings, action) {
  const control = controlOf(library);
  using _ = control.set(settings);
  const before = control.read().live;
  control.restart();
  await action(control);
  const { violation, live, counts } = control.read();
  assert.deepEqual({ violation, live }, { violation: "", live: before });
  return counts;
}

/**
 * Fails each of the vendor's calls in turn, while a model is opened, used and closed. That must give a TenonError,
 * unless `survivable` matches the call's name; and a second close must leave no handle.
 */
export async function failEachCall(library, { source, config, use, survivable = /^$/, settings = {} }) {
  async function live() {
    const [model, errors] = [Interpreter.build(source, config), []];
    try {
      await model.init();
      await model.load();
      await use(model);
    } catch (error) {
      errors.push(error);
    }
    await model.close().catch((error) => {
      errors.push(error);
      return model.close();
    });
    return errors;
  }
  const attempt = async (failing) => {
    const outcome = {};
    await watched(library, settings, async (control) => {
      control.restart(failing);
      await recorded("fatal", async () => (outcome.errors = await live()));
      Object.assign(outcome, control.read());
    }).catch((error) => assert.fail(`When call ${failing}, ${outcome.failed}, fails: ${error.message}`));
    return outcome;
  };
  // The first time, a process makes calls that it never makes again.
  assert.deepEqual((await attempt(0)).errors, []);
  const { steps } = await attempt(0);
  assert.ok(steps > 5);
  for (let failing = 1; failing <= steps; failing++) {
    const { errors, failed } = await attempt(failing);
    assert.ok(failed, `Call ${failing} of ${steps} was never made`);
    for (const error of errors) assert.ok(error instanceof TenonError, `When ${failed} fails: ${error.stack}`);
    assert.ok(errors.length > 0 || survivable.test(failed), `When ${failed} fails, nothing is thrown`);
  }
  assert.deepEqual((await attempt(0)).errors, []);
}
