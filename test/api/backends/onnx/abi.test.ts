import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../../../support/assets.ts";
import { compileText } from "../../../support/compiler.ts";
import { root } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const ours = (name) => readFileSync(join(root, "shim/backends/onnx", name), "utf8");

/** Compiles our declarations against the vendor's header, and throws the compiler's complaints. */
function compare(functions, constants) {
  const enums = /typedef int ([^;]+);/.exec(ours("api.h"))[1].split(",");
  const source = `
    #include <stdbool.h>
    #include <stddef.h>
    #include "${assets.header}"
    typedef ORTCHAR_T tenon_system_char;
    #define SAME(a, b) __builtin_types_compatible_p(a, b)
    #define X(slot, since, result, name, parameters) \\
      _Static_assert(offsetof(OrtApi, name) == slot * sizeof(void *), #name " is in another slot"); \\
      _Static_assert(SAME(__typeof__(((OrtApi *)0)->name), result(*) parameters), #name " has another type");
    ${functions}
    #undef X
    #define X(name, value) _Static_assert(name == value, #name " has another value");
    ${constants}
    ${enums.map((name) => `_Static_assert(sizeof(${name}) == sizeof(int), "an enum is not an int");`).join("\n")}
    _Static_assert(offsetof(OrtApiBase, GetApi) == 0 && offsetof(OrtApiBase, GetVersionString) == sizeof(void *), "entry");
    _Static_assert(SAME(OrtLoggingFunction, void (*)(void *, OrtLoggingLevel, const char *, const char *, const char *, const char *)), "log");
  `;
  compileText(source, "-w");
}

testWith(["header"], "our slots, types and constants are those of ONNX Runtime's header", () => {
  assert.doesNotThrow(() => compare(ours("functions.def"), ours("constants.def")));
});

testWith(["header"], "the header check notices a wrong slot, type or constant", () => {
  assert.throws(() => compare("X(94, 17, void, ReleaseStatus, (OrtStatus *))", ""), /another slot/);
  assert.throws(() => compare("X(93, 17, void, ReleaseStatus, (OrtValue *))", ""), /another type/);
  assert.throws(() => compare("", "X(ORT_ENABLE_ALL, 3)"), /another value/);
});

testWith(["header"], "no function is taken from a build older than the header says it needs", () => {
  const header = readFileSync(assets.header, "utf8");
  const declared = [...ours("functions.def").matchAll(/^X\(\d+, (\d+), [^,]+, (\w+),/gm)];
  assert.ok(declared.length > 70);
  for (const [, since, name] of declared) {
    const at = header.search(new RegExp(`^ *ORT_API(2_STATUS|_T)\\((bool, )?${name},`, "m"));
    const comment = at < 0 ? "" : header.slice(header.lastIndexOf("/**", at), at);
    const documented = Number(/\\since Version 1\.(\d+)/.exec(comment)?.[1] ?? 0);
    assert.ok(Number(since) >= documented, `${name} is from 1.${documented}`);
  }
});
