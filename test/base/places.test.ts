// The cache in a container: for a user with no home, and on a noexec mount.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cacheFolder } from "../../src/base/places.ts";
import { Interpreter } from "../../src/mod.ts";
import { negate } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { testUnless } from "../support/test.ts";

const USER = 54321;
const AS_STRANGER = ["unshare", `--map-user=${USER}`, `--map-group=${USER}`];
const WITH_MOUNTS = ["unshare", "--map-root-user", "--mount"];
const testIn = ([program, ...flags], name, body) =>
  testUnless(spawnSync(program, [...flags, "true"]).status !== 0 && "needs user namespaces", name, body);

const open = async (prefix, env) => (await runScript("test/base/places.program.ts", [], { prefix, env })).stdout.trim();

/** Deno does not start without a folder of its own. */
const DENO_DIR = folderWith();
const openHomeless = (TMPDIR, ...home) =>
  open(
    [...AS_STRANGER, "env", ...["HOME", "XDG_CACHE_HOME", "TENON_CACHE_DIR"].flatMap((name) => ["-u", name]), ...home],
    {
      TMPDIR,
      DENO_DIR,
      TENON_OFFLINE: "1",
    },
  );

async function libraryOfOnnx() {
  await using model = await Interpreter.open(negate(1));
  return model.placement.library;
}

testIn(AS_STRANGER, "a user with no home, or one that cannot be written, gets a private cache", async () => {
  const [temporary, readOnly] = [folderWith(), folderWith()];
  const cache = join(temporary, `tenon-cache-${USER}`);
  chmodSync(temporary, 0o1777);
  chmodSync(readOnly, 0o555);
  assert.match(await openHomeless(temporary, "CC=no-such-compiler"), /^SHIM_UNAVAILABLE.*no C compiler/);
  assert.equal(statSync(cache).mode & 0o777, 0o700);
  const library = await libraryOfOnnx();
  spawnSync("rm", ["-r", join(cache, "shim")]);
  symlinkSync(join(cacheFolder(), "shim"), join(cache, "shim"));
  for (const home of [[], [`HOME=${readOnly}`]])
    assert.equal(
      await openHomeless(temporary, ...home, `TENON_BACKEND_LIBRARY_DIR=${dirname(library)}`),
      `-3 ${cache}`,
    );
});

testIn(AS_STRANGER, "a cache that another user could have planted is not used", async () => {
  const plants = [
    (cache) => symlinkSync(cacheFolder(), cache),
    (cache) => chmodSync(mkdirSync(cache, { recursive: true }), 0o777),
    (cache) => chmodSync(dirname(cache), 0o777),
  ];
  for (const plant of plants) {
    const temporary = folderWith();
    plant(join(temporary, `tenon-cache-${USER}`));
    assert.match(await openHomeless(temporary), /^SHIM_UNAVAILABLE.*no home.*Set TENON_CACHE_DIR/);
  }
});

testIn(WITH_MOUNTS, "a shim or a vendor's library on a noexec mount is named as such, with the fix", async () => {
  const library = await libraryOfOnnx();
  for (const folder of [join(cacheFolder(), "shim"), dirname(library)]) {
    const mount = 'mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && exec "$@"';
    const message = await open([...WITH_MOUNTS, "sh", "-c", mount, folder], {
      TENON_BACKEND_LIBRARY_DIR: dirname(library),
    });
    assert.match(message, /It is on a noexec mount.*TENON_CACHE_DIR/);
  }
});
