// Declares the tests, in place of node:test's own function, so that `npm test` can pick among them by what they need.
// biome-ignore lint/style/noRestrictedImports: This is the one place that registers tests.
import { test as register } from "node:test";
import { isWindows } from "../../src/base/system.ts";
import { hasModule } from "../../src/ffi/platforms.ts";
import { TESTS_NOT_ON_WINDOWS } from "../windows.ts";
import { backendsOf, isPresent } from "./assets.ts";

/** `npm test` sets these for each runner. With none, as under a plain `bun test`, every test runs. */
const IS_QUICK = Boolean(process.env.TENON_TEST_QUICK);
const IS_LATER_HOST = Boolean(process.env.TENON_TEST_LATER_HOST);
const ONLY_BACKENDS = process.env.TENON_TEST_BACKENDS?.split(",");

/** While list.program.ts loads the test files, their tests are collected here and not run. */
export const listed = process.env.TENON_TEST_LIST ? [] : undefined;

/** The quick run has ONNX Runtime and nothing else. */
export const isQuick = (needs) => needs.every((name) => name === "onnx");

/** Says whether this run has the tests with these needs. */
export const isChosen = (needs, backends = backendsOf(needs)) =>
  (!IS_QUICK || isQuick(needs)) && (!ONLY_BACKENDS || backends.some((name) => ONLY_BACKENDS.includes(name)));

/** A test that uses whatever backends there are asks this, so that the quick run is the same on every machine. */
export const canUse = (name) => (!IS_QUICK || isQuick([name])) && isPresent(name);

function whyNotHere(name, backends) {
  if (!isWindows) return undefined;
  if (!backends.every((backend) => hasModule(backend))) return "its backend is not on Windows";
  return Object.entries(TESTS_NOT_ON_WINDOWS).find(([, parts]) => parts.some((part) => name.includes(part)))?.[0];
}

function declare({ needs = [], backends = backendsOf(needs), skipReason, isForOneHost }, name, body) {
  if (listed) return void listed.push({ needs, backends, isForOneHost });
  if (!isChosen(needs, backends) || (isForOneHost && IS_LATER_HOST)) return;
  const missing = needs.filter((need) => !isPresent(need));
  const reason = whyNotHere(name, backends) ?? (missing.length > 0 ? `needs ${missing.join(", ")}` : skipReason);
  register(reason ? `${name} (${reason})` : name, { skip: Boolean(reason) }, body);
}

/** Any test may use ONNX Runtime without saying so. */
export const test = (name, body) => declare({}, name, body);

/** The test is skipped without any of these backends and assets. It is one of each such backend's tests. */
export const testWith = (needs, name, body) => declare({ needs }, name, body);

/** The test is this backend's alone, whatever it needs. */
export const testOf = (backend, needs, name, body) => declare({ needs, backends: [backend] }, name, body);

/** The same, for a test that differs from its neighbours only in native code. Only the file's first host runs it. */
export const testOnOneHostOf = (backend, needs, name, body) =>
  declare({ needs, backends: [backend], isForOneHost: true }, name, body);

/** Only the first host runs this slow test, whose work is the same on each: native code, plain logic, a compiler or pip. */
export const testOnOneHost = (name, body, traits) => declare({ ...traits, isForOneHost: true }, name, body);

/** The test is skipped, with the reason in its name, unless the reason is falsy. */
export const testUnless = (skipReason, name, body) => declare({ skipReason }, name, body);
