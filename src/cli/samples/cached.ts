// Files that are made from others' downloads, kept in Tenon's cache.
import { constants, existsSync } from "node:fs";
import { copyFile, mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { downloadFile } from "../../api/model/resolve.ts";
import { cacheFolder } from "../../base/places.ts";

/** The path of a cached file. `make` writes it the first time, and it appears whole or not at all. */
export async function cached(name: string, make: (path: string) => Promise<void>): Promise<string> {
  const path = join(cacheFolder(), "models", name);
  if (existsSync(path)) return path;
  const partial = `${path}.${process.pid}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await make(partial);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
  return path;
}

/** Puts OWNER/NAME/FILE of Hugging Face under that name here, where it is beside a model that was made from it. */
export function cachedCopy(name: string, signal?: AbortSignal): Promise<string> {
  return cached(name, async (target) =>
    copyFile(await downloadFile(`hf://${name}`, { signal }), target, constants.COPYFILE_FICLONE),
  );
}
