// The examples in the source's doc comments. They are type-checked, and not run.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/process.ts";
import { FENCE } from "./pages.ts";

const EXAMPLE = /@example\b(.*?)(?=^ *\* @\w|\*\/)/gms;

export const SOURCES = readdirSync(join(root, "src"), { recursive: true })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => `src/${name.replaceAll("\\", "/")}`)
  .sort();

/** An `@example` with no fence is all code, as an editor shows it. */
export function commentExamplesOf(source) {
  const text = readFileSync(join(root, source), "utf8");
  return [...text.matchAll(EXAMPLE)].flatMap(({ 1: starred, index }) => {
    const body = starred.replace(/^ *\* ?/gm, "");
    const lineAt = (offset) => `${text.slice(0, index)}${body.slice(0, offset)}`.split("\n").length;
    const fences = [...body.matchAll(FENCE)];
    const blocks = fences
      .filter(({ 3: language }) => ["ts", "js", ""].includes(language))
      .map(({ 4: code, index: offset }) => ({ code, line: lineAt(offset) + 1 }));
    return (fences.length > 0 ? blocks : [{ code: body, line: lineAt(0) }]).map(({ code, line }) => ({
      id: `${source}:${line}`,
      code,
      line,
      setUps: [],
      needs: [],
    }));
  });
}
