// What `tenon samples` gives, for the set-ups of the README and the tutorial.
import { readFileSync } from "node:fs";
import { pictureSamples } from "../../src/cli/samples/sets.ts";

export const filesOf = (samples) =>
  Object.fromEntries(Object.entries(samples).map(([name, path]) => [`samples/${name}`, readFileSync(path)]));

export const pictureFiles = async () => filesOf(await pictureSamples());
