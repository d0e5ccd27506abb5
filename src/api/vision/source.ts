// The ways to give a file: a path, a file: URL, or its bytes.
import { url } from "../../base/builtins.ts";
import { checkText, hrefOf } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { kindOf } from "../tensor/arrays.ts";

export const isBytes = (value: unknown): value is Uint8Array => kindOf(value) === "Uint8Array";

export function pathOf(file: unknown, what: string): string {
  const href = hrefOf(file);
  if (!href) return checkText(file, what);
  try {
    return url().fileURLToPath(href);
  } catch {
    throw invalid(`${what} must be on this machine, got ${show(href)}`);
  }
}
