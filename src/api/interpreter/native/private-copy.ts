// A copy of a model's files for a vendor that maps them, or refuses links. It is deleted after the load, so nothing
// can change it. Windows keeps a mapped file, so there it goes some time after the model has closed.
import { fs, os, path } from "../../../base/builtins.ts";
import { messageOf, TenonError } from "../../../base/error.ts";
import { makeScratch, removeScratch } from "../../../base/scratch.ts";
import { TEMPORARY_VARIABLE } from "../../../base/system.ts";
import { step, type Task } from "../../../base/task.ts";
import type { Source } from "../../model/source.ts";
import type { NamedSource } from "../../model/weights.ts";

export class PrivateCopy {
  #folder: string | undefined;

  /** Returns the path of the model's own copy. Each file keeps its place relative to that. */
  *make(model: Source, beside: readonly NamedSource[], isOptional: boolean): Task<string> {
    const { basename, dirname, join } = path();
    const name = basename(model.path as string);
    try {
      const folder = (this.#folder = makeScratch(os().tmpdir()));
      for (const [place, file] of [[name, model] as const, ...beside]) {
        const copy = [file.path as string, join(folder, place), fs().constants.COPYFILE_FICLONE] as const;
        fs().mkdirSync(dirname(copy[1]), { recursive: true });
        yield* step(
          () => fs().copyFileSync(...copy),
          () => fs().promises.copyFile(...copy),
        );
      }
      return join(folder, name);
    } catch (cause) {
      const otherwise = isOptional ? ", or onnx.mapWeights to use the files where they are" : "";
      const advice = `Set ${TEMPORARY_VARIABLE} to a folder with room${otherwise}`;
      throw new TenonError("UNSUPPORTED", `Cannot copy the weights of ${model.label}: ${messageOf(cause)}. ${advice}`, {
        cause,
      });
    }
  }

  remove(): void {
    if (this.#folder) removeScratch(this.#folder);
  }
}
