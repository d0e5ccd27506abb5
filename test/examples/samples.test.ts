import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";

const samples = (cwd, ...names) => runScript("examples/samples.ts", names, { cwd, env: { INIT_CWD: cwd } });

testWith(["resnet", "labels"], "the samples can be had twice, and never replace another file", async () => {
  const folder = folderWith();
  for (const _ of ["first", "again"]) assert.equal((await samples(folder)).code, 0);
  assert.deepEqual(readdirSync(join(folder, "samples/resnet18")).sort(), ["config.json", "model.onnx"]);
  const photograph = join(folder, "samples/hopper.jpg");
  writeFileSync(photograph, "mine");
  assert.match((await samples(folder)).stderr, /hopper\.jpg is there already/);
  assert.equal(readFileSync(photograph, "utf8"), "mine");
});

test("an unknown set of samples is refused before anything is written", async () => {
  const folder = folderWith();
  assert.match((await samples(folder, "picture", "video")).stderr, /no samples called "video"/);
  assert.deepEqual(readdirSync(folder), []);
});
