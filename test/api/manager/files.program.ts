// Prints how a model answers after its file was harmed, with the cache that the environment gives.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { log, ModelManager } from "../../../src/mod.ts";
import { answerOf, ids, lookUp } from "../../support/managers.ts";
import { folderWith } from "../../support/process.ts";

log.level = "fatal";
const overwrite = (path) => writeFileSync(path, lookUp(30, { size: 9 }));

async function withModel(use) {
  const path = join(folderWith({ "m.onnx": lookUp(10) }), "m.onnx");
  await using manager = await ModelManager.open([{ name: "m", path }]);
  return await use(manager, path);
}

const afterRelease = (harm) =>
  withModel(async (manager, path) => {
    await manager.idleRelease();
    harm(path);
    const [answer] = await answerOf(manager.process(ids(1))).catch(({ message }) => [message]);
    return [answer, manager.describe().ready];
  });

const staysLoaded = await withModel(async (manager, path) => {
  overwrite(path);
  await manager.idleRelease();
  return manager.describe().loaded;
});
console.log(
  JSON.stringify({ removed: await afterRelease(rmSync), overwritten: await afterRelease(overwrite), staysLoaded }),
);
