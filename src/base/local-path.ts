// A file on this machine is named by a path or by a file: URL.
import { url } from "./builtins.ts";
import { checkText, hrefOf } from "./check.ts";
import { invalid, show } from "./error.ts";

export function pathOf(file: unknown, what: string): string {
  const href = hrefOf(file);
  if (!href) return checkText(file, what);
  try {
    return url().fileURLToPath(href);
  } catch {
    throw invalid(`${what} must be on this machine, got ${show(href)}`);
  }
}
