import { fs } from "./builtins.ts";

/** Changes when the file does. It is empty for one that is gone. */
export function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs } = fs().statSync(path);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return "";
  }
}
