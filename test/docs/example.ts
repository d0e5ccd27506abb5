// Runs one example as a module of its own. It changes globals and the working directory, so it is for a child process.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as graph from "../../src/graph.ts";
import * as tenon from "../../src/mod.ts";
import * as vision from "../../src/vision.ts";
import { sleep } from "../support/expect.ts";
import { folderWith } from "../support/process.ts";
import { assertStated, withAssertions } from "./results.ts";

/** A block with no import is a fragment, and has these. One that imports must import all that it uses. */
const IMPLIED = { ...tenon, ...graph, ...vision, readFileSync };
const IMPORT = /(\bfrom |\bimport[ (])"([^".][^"]*)"/g;
const ELSEWHERE = /["'`](https?:\/\/[^"'`]*|\/(?:dev|etc|home|mnt|opt|run|tmp|usr|var)\/[^"'`]*)/g;
const PARSED = "It parses.";

/** Until the function that it returns is called. */
function lend(target, values) {
  const before = Object.keys(values).map((key) => [key, target[key]]);
  Object.assign(target, values);
  return () => {
    for (const [key, value] of before) {
      if (value === undefined) delete target[key];
      else target[key] = value;
    }
  };
}

function withReplacements(code, replacements) {
  const texts = Object.keys(replacements);
  const rest = texts.reduce((left, text) => left.replaceAll(text, ""), code);
  const places = [...rest.matchAll(ELSEWHERE)].map(([, place]) => place);
  assert.ok(places.length === 0, `Its set-up must replace ${places.join(" and ")} with something of the test's own`);
  return texts.reduce((changed, text) => changed.replaceAll(text, () => replacements[text]), code);
}

/** Its lines keep the numbers that they have in the page. The last hands over its variables, before `using` ends. */
function moduleOf({ code, line, cannotRun }, replacements) {
  const body = withAssertions(cannotRun ? code : withReplacements(code, replacements), "docsTest.assertStated");
  const resolved = body.replace(IMPORT, (_, keyword, name) => `${keyword}${JSON.stringify(import.meta.resolve(name))}`);
  const start = cannotRun ? `throw ${JSON.stringify(PARSED)};` : "";
  return `${start}${"\n".repeat(line - 1)}${resolved}await docsTest.end((name) => eval(name));\nexport {};\n`;
}

export async function runExample(example) {
  const { setUps, code, extension, cannotRun } = example;
  const [given, printed, undoings] = [{}, [], []];
  async function gather(field, into = {}) {
    for (const setUp of cannotRun ? [] : setUps) Object.assign(into, await setUp[field]?.(given));
    return into;
  }
  async function end(read) {
    const variables = new Proxy({}, { get: (_, name) => read(name) });
    for (const { check } of setUps) await check?.(variables, printed);
  }
  const folder = folderWith(await gather("files"));
  process.chdir(folder);
  try {
    undoings.push(lend(process.env, await gather("env")));
    await gather("given", given);
    const file = join(folder, `example.${extension}`);
    writeFileSync(file, moduleOf(example, await gather("replace")));
    undoings.push(
      lend(globalThis, { ...(!/^\s*import /m.test(code) && IMPLIED), ...given, docsTest: { assertStated, end } }),
      lend(console, { log: (...values) => printed.push(values) }),
    );
    await import(pathToFileURL(file).href);
    // A promise that it dropped gets its turn to reject.
    await sleep(0);
  } catch (error) {
    if (error !== PARSED) throw error;
  } finally {
    for (const undo of undoings) undo();
    for (const value of Object.values(given).reverse()) await value?.[Symbol.asyncDispose]?.();
    tenon.log.level = "warning";
    tenon.log.toStderr();
  }
}
