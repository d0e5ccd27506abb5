// For check-install.ts: examples/standalone.ts as executables and bundles, run where nothing else of Tenon is.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encode } from "bmp-ts";
import { readImage } from "../src/vision.ts";
import { addArm64Addon, arm64Node } from "./arm64.ts";
import { ALL_HOSTS, HOSTS, root } from "./hosts.ts";
import { attempt, execute, scratch } from "./user-shell.ts";

const [bun, deno] = HOSTS;
const photo = join(scratch, "photo.bmp");
const ESBUILD = [
  join(root, "node_modules/.bin/esbuild"),
  "--bundle",
  "--platform=node",
  "--target=node20",
  "--external:sharp",
];
const TENON = ["node_modules/.bin/tenon"];
const INSIDE = ["tenon-native", "model.onnx", "labels.json"];

async function addExample(project: string): Promise<void> {
  copyFileSync(join(root, "examples/standalone.ts"), join(project, "standalone.ts"));
  execute(project, [...TENON, "samples"]);
  renameSync(join(project, "samples/resnet18/model.onnx"), join(project, "model.onnx"));
  renameSync(join(project, "samples/resnet18/config.json"), join(project, "labels.json"));
  const { data, width, height } = await readImage(join(project, "samples/hopper.jpg"));
  const abgr = Buffer.from(
    Array.from({ length: 4 * width * height }, (_, at) => (at % 4 ? data[3 * (at >> 2) + 3 - (at % 4)] : 255)),
  );
  writeFileSync(photo, encode({ data: abgr, width, height, bitPP: 24 }).data);
}

/** A new folder with these files of the project's. */
function shipped(project: string, name: string, files: readonly string[]): string {
  const folder = join(scratch, "shipped", name);
  mkdirSync(folder, { recursive: true });
  for (const file of files) cpSync(join(project, file), join(folder, file), { recursive: true });
  return folder;
}

/** With an empty cache, no compiler and no way to fetch. */
const alone = (folder: string) => ({ TENON_CACHE_DIR: `${folder} cache`, TENON_OFFLINE: "1", CC: "no-such-compiler" });

function assertClassifies(title: string, folder: string, command: readonly string[]): void {
  const { stdout, stderr } = execute(folder, [...command, photo], alone(folder));
  assert.match(stdout + stderr, /^\S+ suit.* \(0\.3\d\)\n$/);
  console.log(`ok: ${title}`);
}

function buildForDeno(project: string): [title: string, folder: string, command: string[]] {
  const permissions = ["--allow-ffi", "--allow-read", "--allow-env", "--allow-write"];
  if (process.env.DENORT_BIN) {
    const included = INSIDE.flatMap((name) => ["--include", name]);
    execute(project, [
      deno.run[0],
      "compile",
      "--no-check",
      ...permissions,
      ...included,
      "-o",
      "by-deno",
      "standalone.ts",
    ]);
    return ["deno compile", shipped(project, "deno", ["by-deno"]), ["./by-deno"]];
  }
  console.log("SKIPPED: deno compile, which needs Deno's denort; name one in DENORT_BIN");
  const folder = shipped(project, "deno-compile-stand-in", [
    ...INSIDE,
    "standalone.ts",
    "package.json",
    "node_modules",
  ]);
  rmSync(join(folder, "node_modules/tenon/prebuilt"), { recursive: true });
  return [
    "a TEST DOUBLE of deno compile: its files, in a folder named as its own is",
    folder,
    [deno.run[0], "run", ...permissions, "standalone.ts"],
  ];
}

/** `project` has the release installed, and is used up. */
export async function checkShipping(project: string): Promise<void> {
  await addExample(project);
  execute(project, [...TENON, "bundle", "onnx"]);
  const compile = [...bun.run, "build", "--compile", "--external", "sharp", "standalone.ts"];
  execute(project, [...compile, ...INSIDE.flatMap((name) => ["--asset", name]), "--outfile", "by-bun"]);
  execute(project, [...compile, "--asset", "model.onnx", "--asset", "labels.json", "--outfile", "lacking"]);
  execute(project, [...ESBUILD, "--format=esm", "standalone.ts", "--outfile=bundle.mjs"]);
  const forDeno = buildForDeno(project);
  const [executables, bundle] = [
    ["by-bun", "lacking"],
    ["bundle.mjs", ...INSIDE],
  ].map((files) => shipped(project, files[0], files));

  const inCommonJs = `const { Interpreter } = require("tenon"); console.log(Interpreter.openSync("model.onnx").inputs.length)`;
  writeFileSync(join(project, "common.cjs"), inCommonJs);
  execute(project, [...ESBUILD, "common.cjs", "--outfile=out/common.cjs"]);
  assert.equal(execute(project, ["node", "out/common.cjs"]).stdout, "1\n");
  console.log("ok: a CommonJS bundle in its project, with no tenon-native beside it");

  // QEMU cannot start a service, which is another arm64 program.
  writeFileSync(
    join(project, "local.ts"),
    readFileSync(join(project, "standalone.ts"), "utf8").replace('"remote"', '"local"'),
  );
  execute(project, [...ESBUILD, "--format=esm", "local.ts", "--outfile=local.mjs"]);
  addArm64Addon(project);
  execute(project, [...TENON, "bundle", "onnx", "--platform", "linux-arm64"]);
  const board = shipped(project, "arm64", ["local.mjs", ...INSIDE]);
  renameSync(project, `${project} gone`);

  for (const turn of ["first", "second"])
    assertClassifies(`bun build --compile, a ${turn} time`, executables, ["./by-bun"]);
  assert.match(
    attempt(executables, ["./lacking"], alone(executables)).stderr,
    /tenon bundle BACKEND.*in the executable/,
  );
  assertClassifies(...forDeno);
  for (const { name, run } of ALL_HOSTS) assertClassifies(`esbuild, on ${name}`, bundle, [...run, "bundle.mjs"]);
  assert.match(attempt(board, ["node", "local.mjs"]).stderr, /on linux-arm64, and this is .* on linux-x64/);
  assertClassifies("ResNet-18 in the arm64 ONNX Runtime, under QEMU", board, [...arm64Node(scratch), "local.mjs"]);
}
