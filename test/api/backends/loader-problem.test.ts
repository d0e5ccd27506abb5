// The messages for macOS are written in dyld's form, and did not come from a Mac.
import assert from "node:assert/strict";
import { loaderProblem } from "../../../src/api/backends/loader-problem.ts";
import { test } from "../../support/test.ts";

const LIBRARY = "/Users/Ann's (old)/libv.dylib";
const tried = (...reasons) => `tried: ${reasons.map((reason) => `'${LIBRARY}' (${reason})`).join(", ")}`;
const fromDyld = (text) => `dlopen(${LIBRARY}, 0x0006): ${text}`;
const GLIBC = "cannot open shared object file: No such file or directory";

test("an absent library is not found, in glibc's words and in dyld's", () => {
  for (const message of [`${LIBRARY}: ${GLIBC}`, fromDyld(tried("no such file", "no such file, not in dyld cache"))])
    assert.equal(loaderProblem(message, LIBRARY), "not found");
});

test("a library that is there keeps its loader's reason", () => {
  for (const message of [
    `libother.so: ${GLIBC}`,
    fromDyld(tried("not a mach-o file", "no such file")),
    fromDyld(tried("no such file", "mach-o file, but is an incompatible architecture (have 'x86_64', need 'arm64')")),
    fromDyld(`Library not loaded: @rpath/libother.dylib\n  Reason: ${tried("no such file")}`),
  ])
    assert.equal(loaderProblem(message, LIBRARY), message);
});
