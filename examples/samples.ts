// Puts the models and the photograph of the README and the tutorial into samples/, in the folder where it is called.
import { constants, existsSync } from "node:fs";
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { program } from "./support/program.ts";
import { cameraSamples, chatSamples, pictureSamples } from "./support/samples.ts";

const USAGE = "npm run samples -- [picture] [camera] [chat]";
const SETS = new Map([
  ["picture", pictureSamples],
  ["camera", cameraSamples],
  ["chat", chatSamples],
]);

await program(USAGE, [], async (_, names) => {
  const sets = (names.length > 0 ? names : ["picture"]).map((name) => {
    const set = SETS.get(name);
    if (!set) throw new Error(`There are no samples called "${name}". Usage: ${USAGE}`);
    return set;
  });
  for (const set of sets) {
    for (const [name, source] of Object.entries(await set())) {
      const target = join("samples", name);
      await mkdir(dirname(target), { recursive: true });
      if (!existsSync(target)) await copyFile(source, target, constants.COPYFILE_FICLONE);
      else if (!(await readFile(target)).equals(await readFile(source)))
        throw new Error(`${target} is there already, and is not the sample. Move it away first`);
      console.log(target);
    }
  }
});
