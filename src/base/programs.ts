// Finds programs on Windows, where Node and Bun would run one from the working folder before any on the PATH.
import { fs, path } from "./builtins.ts";
import { isPermitted } from "./places.ts";

/** Windows ignores the case of a variable's name, and usually has "Path". A Worker's `process.env` does not. */
export function windowsVariable(name: string): string | undefined {
  return Object.entries(process.env).find(([each]) => each.toUpperCase() === name.toUpperCase())?.[1];
}

/** `existsSync` would miss a program from the Store, such as its Python, whose link nothing can follow. */
function isThere(file: string): boolean {
  try {
    fs().accessSync(file);
    return true;
  } catch {
    return false;
  }
}

/** This passes over the folders that depend on the working folder. */
export function findOnPath(file: string): string | undefined {
  return (windowsVariable("PATH") ?? "")
    .split(path().delimiter)
    .map((folder) => folder.replaceAll('"', ""))
    .filter((folder) => path().isAbsolute(folder))
    .map((folder) => path().join(folder, file))
    .find((each) => isPermitted(each) && isThere(each));
}

/** A path stays as it is. A bare name that is not on the PATH throws an error whose code is ENOENT. */
export function windowsProgram(name: string): string {
  const file = /[/\\]/.test(name) ? name : findOnPath(/\.(exe|com|cmd|bat)$/i.test(name) ? name : `${name}.exe`);
  if (file) return file;
  throw Object.assign(new Error(`${name} is not on the PATH`), { code: "ENOENT" });
}
