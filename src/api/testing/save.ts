// Keeps a failing input as .npy files, which `tenon run`, `tenon verify` and NumPy read.
import { fs, os, path } from "../../base/builtins.ts";
import { messageOf, show } from "../../base/error.ts";
import { fileStemOf } from "../../base/file-name.ts";
import type { Feed } from "../interpreter/reader.ts";
import { writeNpy } from "../tensor/npy.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";

/** Each call makes a new folder in `parent`. A failure to write is one of the `lines`, so the finding is never lost. */
export function saveFeeds(
  feeds: Readonly<Record<string, Feed>>,
  parent?: string,
): { files: Record<string, string>; lines: string[] } {
  const files = new Map<string, string>();
  const problems: string[] = [];
  try {
    const place = parent ?? os().tmpdir();
    fs().mkdirSync(place, { recursive: true });
    const folder = fs().mkdtempSync(path().join(place, "disagreement-"));
    for (const [at, [name, feed]] of Object.entries(feeds).entries()) {
      if (!contentsOf(feed)) continue;
      const file = path().join(folder, `${at}-${fileStemOf(name)}.npy`);
      fs().writeFileSync(file, writeNpy(feed as Tensor));
      files.set(name, file);
    }
  } catch (error) {
    problems.push(`It could not be saved: ${messageOf(error)}`);
  }
  const saved = [...files].map(([name, file]) => `${show(name)} is saved as ${file}`);
  return { files: Object.fromEntries(files), lines: [...saved, ...problems] };
}
