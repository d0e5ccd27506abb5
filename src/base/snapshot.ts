// A model's files as they were when it was opened, so that loading it again gives the same model.
import { os, path } from "./builtins.ts";
import { fileProblemOf, TenonError } from "./error.ts";
import { copiesFolder, HeldFile, makeScratchFolder, removeScratchFolder } from "./held-file.ts";
import type { Task } from "./task.ts";

/** These are the files as they were, in a folder that the caller removes once it has loaded them. */
export interface Restored {
  /** Gives the place of one of the files, and any other text as it is. */
  locate(file: string): string;
  remove(): void;
}

function releaseAll(files: HeldFile[]): void {
  for (const file of files.splice(0)) file.release();
}

const forgotten = new FinalizationRegistry(releaseAll);

export class Snapshot {
  readonly #files: HeldFile[] = [];

  private constructor() {
    forgotten.register(this, this.#files);
  }

  static *take(paths: readonly string[]): Task<Snapshot> {
    const snapshot = new Snapshot();
    for (const file of new Set(paths)) {
      try {
        snapshot.#files.push(yield* HeldFile.hold(file));
      } catch (cause) {
        snapshot.release();
        throw new TenonError("INVALID_MODEL", `Cannot read ${file}: ${fileProblemOf(cause)}`, { cause });
      }
    }
    return snapshot;
  }

  /** Whether any of the paths no longer has what it had. */
  get hasChanged(): boolean {
    return this.#files.some(({ isAtItsPath }) => !isAtItsPath);
  }

  /** This is a file that has changed or gone, and of which there is no copy. */
  get fileAtRisk(): string | undefined {
    return this.#files.find((file) => file.whyNotCopied && !file.isAtItsPath)?.path;
  }

  /** Each file keeps its name and its place among the others, by which vendors find them. */
  *restore(): Task<Restored> {
    const files = [...this.#files];
    const places = new Map<string, string>();
    let folder: string | undefined;
    const remove = (): void => void (folder && removeScratchFolder(folder));
    for (const file of files) {
      try {
        folder ??= makeScratchFolder(files.some(({ whyNotCopied }) => whyNotCopied) ? os().tmpdir() : copiesFolder());
        const { root } = path().parse(file.path);
        // A drive's colon cannot be in a folder's name.
        const place = path().join(folder, root.replace(/[:?]/g, ""), file.path.slice(root.length));
        yield* file.writeTo(place);
        places.set(file.path, place);
      } catch (cause) {
        remove();
        const problem = `Cannot load ${file.path} again as it was: ${fileProblemOf(cause)}`;
        throw new TenonError("INVALID_MODEL", problem, { cause });
      }
    }
    return { locate: (file) => places.get(file) ?? file, remove };
  }

  release(): void {
    releaseAll(this.#files);
  }
}
