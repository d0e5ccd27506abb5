import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HOSTS } from "../../scripts/hosts.ts";
import { backendNamed } from "../../src/api/backends/registry.ts";
import { openRuntime } from "../../src/api/backends/runtime.ts";
import { DTYPES } from "../../src/api/tensor/dtype.ts";
import { runTaskSync } from "../../src/base/task.ts";
import * as abi from "../../src/ffi/abi.ts";
import { LocalSession } from "../../src/ffi/local-session.ts";
import * as protocol from "../../src/ffi/protocol.ts";
import { openShimAt, shim } from "../../src/ffi/shim.ts";
import { SYMBOLS } from "../../src/ffi/symbols.ts";
import { Tensor } from "../../src/mod.ts";
import { compileText } from "../support/compiler.ts";
import { invalid, tenonError } from "../support/expect.ts";
import { negate } from "../support/models.ts";
import { folderWith, root, runProgram, runScript } from "../support/process.ts";
import { test, testOnOneHost } from "../support/test.ts";

test("the symbol table and the constants are those of tenon.h and protocol.h", () => {
  const header = readFileSync(join(root, "shim/tenon.h"), "utf8");
  const typeOf = (text) => (/[*[]/.test(text) ? "buffer" : text.includes("double") ? "f64" : "i32");
  for (const [name, signature] of Object.entries(SYMBOLS)) {
    const [, result, list] = new RegExp(`TENON_EXPORT (\\w+) ${name}\\(([^)]*)\\)`).exec(header);
    assert.deepEqual(
      { parameters: list === "void" ? [] : list.split(",").map(typeOf), result: typeOf(result) },
      signature,
      name,
    );
  }
  const { ERROR_CODES } = abi;
  const ofType = (type) => Object.entries(abi).filter(([, value]) => typeof value === type);
  const backendHeader = readFileSync(join(root, "shim/backend.h"), "utf8");
  for (const [name, text] of ofType("string"))
    assert.ok((backendHeader + header).includes(`#define TENON_${name} "${text}"`), name);
  const constants = [
    ...ofType("number"),
    ...ERROR_CODES.map((code, at) => [code, at + 1]),
    ...DTYPES.map((dtype, at) => [dtype.toUpperCase(), at]),
  ];
  const checks = [...constants.map(([name, value]) => [`TENON_${name}`, value]), ...Object.entries(protocol)].map(
    ([name, value]) => `_Static_assert(${name} == ${value}, "${name}");`,
  );
  compileText(`#include "tenon.h"\n#include "remote/protocol.h"\n${checks.join("\n")}`, `-I${join(root, "shim")}`);
});

test("a shim of another version is refused with both versions", () => {
  const other = compileText("int tenon_abi(void) { return 999; }");
  assert.throws(() => openShimAt(other), tenonError("SHIM_UNAVAILABLE", other, "version 999", `version ${abi.ABI}`));
});

test("the shim checks handles, sizes and memory itself", () => {
  const session = new LocalSession("onnx");
  assert.throws(() => session.run(), tenonError("CLOSED", "no model"));
  runTaskSync(openRuntime(session, backendNamed("onnx")));
  session.addFile("", { path: join(folderWith({ "m.onnx": negate(4) }), "m.onnx") });
  runTaskSync(session.perform(abi.LOAD));
  assert.throws(() => session.setSlotTable(0, session.createBlock(8)), invalid("too small"));

  const [table, data] = [session.createBlock(4096), session.createBlock(16)];
  session.setSlotTable(0, table);
  const input = new Float64Array(table.buffer).subarray(abi.TABLE_HEADER);
  const good = { MODE: abi.PLACED, BLOCK: data.handle, ADDRESS: 0, SIZE: 16, RANK: 1, DIMS: 4 };
  const fields = new Map(Object.entries(abi));
  const write = (changes) =>
    Object.entries({ ...good, ...changes }).map(([field, value]) => (input[fields.get(`SLOT_${field}`)] = value));
  const cases = [
    [{ MODE: abi.UNUSED }, "missing input"],
    [{ SIZE: 20, DIMS: 5 }, "outside its block"],
    [{ BLOCK: 9999 }, "outside its block"],
    [{ SIZE: 12 }, "not its shape's"],
    [{ RANK: 17 }, "not its shape's"],
    [{ DIMS: Number.NaN }, "not its shape's"],
    [{ SIZE: 12, DIMS: 3 }, "does not take"],
    [{ SIZE: -16 }, "no valid size"],
    [{ BLOCK: 0 }, "no address"],
  ];
  for (const [changes, cause] of cases) {
    write({});
    session.run();
    write(changes);
    assert.throws(() => session.run(), invalid(cause));
  }
  const tensor = Tensor.alloc("float32", [4]);
  write({ BLOCK: 0, ADDRESS: Number(tensor.address) });
  assert.throws(() => session.submit(abi.RUN, assert.fail), invalid("host memory"));
  assert.throws(() => session.readOutput(0, Number(tensor.address), 16), invalid("No output"));

  write({});
  session.run();
  session.submit(abi.RUN, assert.ifError);
  assert.throws(() => session.run(), tenonError("BUSY"));
  session.wait(Number.POSITIVE_INFINITY);
  session.run();
  session.releaseBlock(data);
  assert.throws(() => session.run(), invalid("outside its block"));
  session.release();
  assert.throws(() => session.run(), tenonError("CLOSED"));
  assert.notEqual(shim().tenon_run(table.handle), 0);
});

testOnOneHost("processes that start together each compile or find one whole shim", async () => {
  const hasty = join(folderWith({ cc: `exec ${process.env.CC ?? "cc"} "$@" -w -O0` }), "cc");
  const env = { TENON_CACHE_DIR: folderWith(), CC: `sh ${hasty}` };
  const results = await Promise.all([1, 2, 3].map(() => runScript("src/cli/main.ts", ["backends", "onnx"], { env })));
  assert.deepEqual(
    results.map(({ code, stderr }) => [code, stderr]),
    Array(3).fill([0, ""]),
  );
  assert.equal(readdirSync(join(env.TENON_CACHE_DIR, "shim"), { recursive: true }).length, 2);
});

test("a checkout with no compiler says so", async () => {
  const { code, stderr } = await runScript("src/cli/main.ts", ["backends", "onnx"], {
    env: { TENON_CACHE_DIR: folderWith(), CC: "no-such-cc" },
  });
  assert.equal(code, 1);
  assert.match(stderr, /no C compiler "no-such-cc"/);
});

testOnOneHost("on Deno, importing does not touch `process`, which takes 30 ms to make", async () => {
  const host = HOSTS.find(({ name }) => name === "deno");
  const usesBy = (module) => runProgram("test/ffi/import.program.ts", [module], { host });
  assert.equal(await usesBy("../../src/mod.ts"), "");
  assert.match(await usesBy("data:text/javascript,process.pid"), /data:text/);
});
