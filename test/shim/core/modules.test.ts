// These test what the exported headers promise to a module that is built outside the project.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { commandIn } from "../../../src/base/execute.ts";
import { Interpreter, registerBackend, Tensor } from "../../../src/mod.ts";
import { compileText } from "../../support/compiler.ts";
import { exampleWith } from "../../support/example-backend.ts";
import { assertTensor, tenonError } from "../../support/expect.ts";
import { folderWith, root } from "../../support/process.ts";
import { testUnless } from "../../support/test.ts";

const test = (name, body) => testUnless(process.platform !== "linux" && "needs Linux", name, body);
function openWith(name, module) {
  registerBackend({ name, module, libraries: ["libm.so.6", "libm.dylib"], inMemory: true });
  return Interpreter.open(Buffer.from("MATH sqrtf"), { backend: name });
}

test("the manual's module in C++ runs, and what it throws becomes an error", async () => {
  const [, code] = /```cpp\n(.*?)```/s.exec(readFileSync(join(root, "docs/writing-a-backend.md"), "utf8"));
  const cwd = folderWith({ "roots.cc": `#include "packed.h"\n${code}` });
  const [compiler, ...ownFlags] = commandIn("CXX", "g++");
  const flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", `-I${join(root, "shim")}`];
  execFileSync(compiler, [...ownFlags, ...flags, "roots.cc", "-o", "roots.so"], { cwd });
  await using model = await openWith("roots", join(cwd, "roots.so"));
  assertTensor(model.runSync([Tensor.from([4, 9, 16], [3])]).y, [3], [2, 3, 4]);
  assert.throws(() => model.runSync([Tensor.from([-1], [1])]), tenonError("INVALID_ARGUMENT", "must not be negative"));
});

test("a module that was built for the first backend.h is refused, and told to be rebuilt", async () => {
  const module = compileText(`
    static const struct { unsigned abi, size; const char *name; char flags[4]; void *calls[8]; } table = {1, sizeof table, "old"};
    const void *tenon_backend_entry(void) { return &table; }`);
  await assert.rejects(
    openWith("outdated", module),
    tenonError("BACKEND_NOT_FOUND", module, "version 1 of backend.h", "has version 2", "Rebuild it"),
  );
});

test("a module with a table that is cut short, or with a flag that the core does not know, is refused", async () => {
  await assert.rejects(
    openWith("short", exampleWith(["math.c", ".struct_size = sizeof backend", ".struct_size = 24"])),
    tenonError("BACKEND_NOT_FOUND", "struct_size"),
  );
  await assert.rejects(
    openWith("flagged", exampleWith(["math.c", '.name = "math",', '.name = "math", .flags = 1 << 30,'])),
    tenonError("BACKEND_NOT_FOUND", "a later Tenon"),
  );
});

test("a module that leaves out a required field is refused, with the field's name", async () => {
  const fields = { name: '"math"', open: "open_runtime" };
  for (const field of ["name", "open", "probe", "create", "load", "run", "destroy"]) {
    const value = fields[field] ?? field;
    const module = exampleWith(["math.c", `.${field} = ${value},`, `.${field} = 1 ? NULL : ${value},`]);
    await assert.rejects(openWith(`no-${field}`, module), tenonError("BACKEND_NOT_FOUND", `has no \`${field}\``));
  }
});

test("a module whose structs are longer than the core's runs, and writes to none of the core's as a whole", async () => {
  const grown = ["value", "file", "request", "port", "device", "backend"].map((name) => [
    "backend.h",
    `} tenon_${name};`,
    `char later[4096]; } tenon_${name};`,
  ]);
  await using model = await openWith("grown", exampleWith(...grown));
  for (const root of [2, 3]) assertTensor(model.runSync([Tensor.from([root * root, 1], [2])]).y, [2], [root, 1]);
});

test("the fields that a module's shorter port lacks are zero", async () => {
  const module = exampleWith(
    ["math.c", ".rank = -1", ".rank = -1, .scale = 0.5"],
    ["math.c", "true, &port, sizeof port", "true, &port, offsetof(tenon_port, scale)"],
  );
  await using model = await openWith("shrunk", module);
  assert.deepEqual([model.inputs[0].quantization?.scale, model.outputs[0].quantization], [0.5, undefined]);
});

test("a library that gives no version has an empty one", async () => {
  await using model = await openWith("unversioned", exampleWith(["math.c", '"1.0"', "NULL"]));
  assert.equal(model.placement.version, "");
});
