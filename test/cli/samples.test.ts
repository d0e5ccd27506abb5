import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, root, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";

const samples = (cwd, ...args) => runScript("src/cli/main.ts", ["samples", ...args], { cwd });

testWith(["resnet", "labels"], "the samples can be had twice, and replace another file only with --force", async () => {
  const folder = folderWith();
  const files = ["hopper.jpg", "resnet18/model.onnx", "resnet18/config.json"].map((name) => join("samples", name));
  assert.equal((await samples(folder)).stdout.trim(), files.join("\n"));
  assert.deepEqual(JSON.parse((await samples(folder, "picture", "--json")).stdout), { files });

  const [photograph, , config] = files.map((file) => join(folder, file));
  rmSync(photograph);
  writeFileSync(config, "mine");
  const { code, stderr } = await samples(folder);
  assert.match(stderr, /Cannot replace .*config\.json without --force/);
  assert.deepEqual(
    [code, readFileSync(config, "utf8"), readdirSync(join(folder, "samples"))],
    [1, "mine", ["resnet18"]],
  );

  assert.equal((await samples(folder, "--force")).code, 0);
  assert.equal(Object.keys(JSON.parse(readFileSync(config, "utf8")).id2label).length, 1000);
  assert.ok(readFileSync(photograph).equals(readFileSync(join(root, "docs/pictures/hopper.jpg"))));
});

test("an unknown set of samples is refused before anything is written", async () => {
  const folder = folderWith();
  const { code, stderr } = await samples(folder, "picture", "video");
  assert.match(stderr, /no samples called "video"; choose from picture, camera, chat/);
  assert.deepEqual([code, readdirSync(folder)], [2, []]);
});
