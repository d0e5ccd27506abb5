// scripts/check-windows-shim.ts runs this under Wine. The first argument names the check, and the rest are its own.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import net from "node:net";
import { dirname, join, resolve } from "node:path";
import timers from "node:timers";
import { addBackend, backendNamed } from "../../src/api/backends/registry.ts";
import { runTask, runTaskSync } from "../../src/base/task.ts";
import { INIT } from "../../src/ffi/abi.ts";
import { Block } from "../../src/ffi/block.ts";
import { compileOnce } from "../../src/ffi/compile.ts";
import { LocalSession } from "../../src/ffi/local-session.ts";
import { host, shim } from "../../src/ffi/shim.ts";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { tenonError } from "../support/expect.ts";
import { recorded } from "../support/log.ts";
import { counter, counting, fixture, negate } from "../support/models.ts";

function openLibrary(path) {
  const session = new LocalSession("onnx");
  session.addOption("library", path);
  return runTaskSync(session.perform(INIT))[0].path;
}

const notFound = (...parts) => tenonError("BACKEND_NOT_FOUND", ...parts);
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);

function longFolder() {
  const folder = resolve(`long ${process.pid}`, ...Array(12).fill("модель 模型 🙂 with a long name"));
  mkdirSync(folder, { recursive: true });
  return folder;
}

const checks = {
  /** These need nothing special of the process, and so share one. */
  async basics(library) {
    timers.setInterval = () => assert.fail("the alarm polls");
    const model = await Interpreter.open(counter());
    for (const steps of [1, 20_000, 3, 20_000]) assert.equal((await model.run(counting(steps))).y.data[0], steps);
    assert.equal(model.placement.library, library);
    assert.equal(shim().tenon_has_simd(), 1);

    const path = join(longFolder(), "négatif.onnx");
    writeFileSync(path, negate(2));
    assert.deepEqual([...(await Interpreter.open(path)).runSync([[1, 2]]).y.data], [-1, -2]);

    for (const implementation of ["isolated", "remote"])
      await assert.rejects(Interpreter.open(negate(2), { implementation }), unsupported("only implementation"));
    for (const [file, backend] of [
      ["model.mnn", "mnn"],
      ["model.pdmodel", "paddle"],
    ])
      await assert.rejects(
        Interpreter.open(fixture(`branches/${file}`), { backend }),
        unsupported(`no ${backendNamed(backend).title} on Windows`),
      );

    const block = new Block(1 << 20);
    const view = new Uint8Array(host().wrap(block.address, block.size)).fill(7);
    block.discard(0, 1 << 16);
    assert.deepEqual([view[0], view[1 << 16]], [0, 7]);
    shim().tenon_block_release(block.handle, 0);
    view[5] = 1;
    assert.deepEqual([view[5], view[1 << 16], view.at(-1)], [1, 0, 0]);
  },

  /** `module` is test/support/double.c, a TEST DOUBLE. */
  async fragile(module) {
    const plan = ({ devices: [device] }) => ({ inMemory: [true], attempts: [{ device, options: [] }] });
    for (const [name, isFragile, text] of [
      ["always", true, "DOUBLE0"],
      ["sometimes", false, "DOUBLE0~"],
    ]) {
      addBackend({
        name,
        title: name,
        module,
        isFragile,
        plan,
        formats: [{ id: name, title: name }],
        checkOptions() {},
      });
      for (const implementation of [undefined, "local"]) {
        const config = { backend: name, libraryPath: module, implementation };
        const records = await recorded("warning", async () => {
          await using model = await Interpreter.open(new TextEncoder().encode(text), config);
          assert.deepEqual([...model.runSync([Tensor.from([1, 2], [2])]).y.data], [1, 2]);
        });
        assert.equal(records.filter(({ message }) => message.includes("can crash")).length, implementation ? 0 : 1);
      }
    }
  },

  async "few-permissions"() {
    let connections = 0;
    net.connect = () => connections++;
    for (const name of ["write", "net"]) Deno.permissions.revokeSync({ name });
    const model = await Interpreter.open(counter());
    assert.equal((await model.run(counting(20_000))).y.data[0], 20_000);
    assert.equal(connections, 0);
  },

  async "no-compiler"() {
    await assert.rejects(
      runTask(compileOnce()),
      tenonError("SHIM_UNAVAILABLE", 'no C compiler "zig"', "winget install zig.zig"),
    );
  },

  /** top.dll imports middle.dll, which imports leaf.dll. */
  async dependencies(built) {
    const [folder, elsewhere] = [longFolder(), resolve("on path")];
    for (const name of ["top.dll", "middle.dll"]) copyFileSync(join(built, name), join(folder, name));
    const top = join(folder, "top.dll");
    copyFileSync(join(built, "leaf.dll"), "leaf.dll");
    assert.throws(() => openLibrary(top), notFound(`${join(folder, "middle.dll")}: it needs leaf.dll, which is not`));
    assert.throws(() => openLibrary("leaf.dll"), notFound("not found"));
    mkdirSync(elsewhere);
    renameSync("leaf.dll", join(elsewhere, "leaf.dll"));
    process.env.PATH = `.;"${elsewhere}";${process.env.PATH}`;
    assert.equal(openLibrary(top), top);

    writeFileSync("text.dll", "This is no library");
    assert.throws(() => openLibrary(resolve("text.dll")), notFound("it is not a library for Windows on x64"));
    assert.throws(() => openLibrary(resolve("absent.dll")), notFound("not found"));
  },

  async "no-runtime"(missing) {
    const names = new RegExp(`it needs ${missing}\\.dll, of the Visual C\\+\\+ runtime.*vc_redist\\.x64\\.exe`, "i");
    await assert.rejects(Interpreter.open(negate(2)), notFound(names));
  },

  async system32(library) {
    const system = join(process.env.SystemRoot, "system32");
    assert.ok(process.env.PATH.toLowerCase().includes(system.toLowerCase()));
    await assert.rejects(Interpreter.open(negate(2)), notFound("tenon install onnx"));
    assert.throws(() => openLibrary("onnxruntime.dll"), notFound("not found"));
    const versionIn = async (libraryPath) => (await Interpreter.open(negate(2), { libraryPath })).placement.version;
    // It works when it is asked for, and even then it does not stand in for another of its name.
    assert.match(await versionIn(system), /^1\.17\./);
    assert.doesNotMatch(await versionIn(dirname(library)), /^1\.17\./);
    assert.throws(() => openLibrary("onnxruntime.dll"), notFound("not found"));
  },
};

await checks[process.argv[2]](...process.argv.slice(3));
console.log("passed");
