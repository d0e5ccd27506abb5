// Type-checks examples as a strict user's programs, all in one run of tsc.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../support/assets.ts";
import { typeErrorsOf } from "../support/type-check.ts";
import { FREE_VARIABLES } from "./free-variables.ts";

const IMPORTS = /^ *import (?:[^;"]*from )?"[^"]*";/gm;
const PLACE = /^example-(\d+)\.ts\((\d+),\d+\): error /;

/** The packages that examples import, and that are in the asset `onnxPeers`, each with its declarations. */
const PEERS = { "@huggingface/transformers": "@huggingface/transformers/types/transformers.d.ts" };

export const needsPeers = ({ code }) => Object.keys(PEERS).some((name) => code.includes(`"${name}"`));

async function exportsOf(...entries) {
  const lists = entries.map(async (entry) => {
    const names = Object.keys(await import(`../../src/${entry || "mod"}.ts`)).filter((name) => name !== "default");
    return names.map((name) => [name, `import { ${name} } from "tenon${entry && `/${entry}`}";`]);
  });
  return Object.fromEntries((await Promise.all(lists)).flat());
}

const declarationsOf = (types) =>
  Object.fromEntries(Object.entries(types).map(([name, type]) => [name, `declare const ${name}: ${type};`]));

const IN_PAGES = {
  ...(await exportsOf("", "graph", "vision")),
  readFileSync: 'import { readFileSync } from "node:fs";',
};
const IN_COMMENTS = { ...IN_PAGES, ...(await exportsOf("text", "server")) };
const IN_FOLDERS = {
  "src/api/onnxruntime/": await exportsOf("onnxruntime"),
  "src/api/testing/": { ...(await exportsOf("testing")), fc: 'import fc from "fast-check";' },
};

/** What an example with no import has, as a statement for each name. */
function impliedIn(id) {
  if (!id.startsWith("src/")) return IN_PAGES;
  return { ...IN_COMMENTS, ...Object.entries(IN_FOLDERS).find(([folder]) => id.startsWith(folder))?.[1] };
}

/** Its lines keep their numbers. Its body is a block, so that its own variables hide those that are declared after it. */
function programOf({ id, code, line, setUps }) {
  const imports = [...code.matchAll(IMPORTS)];
  const end = imports.length > 0 ? imports.at(-1).index + imports.at(-1)[0].length : 0;
  const [head, body] = [code.slice(0, end), code.slice(end).replace(/^export default /gm, "void ")];
  const types = Object.assign({}, ...setUps.map((setUp) => setUp.types));
  if (/\bany\b/.test(Object.values(types).join())) throw new Error(`The set-up of ${id} gives a variable the type any`);
  const free = { ...declarationsOf(FREE_VARIABLES), ...(end === 0 && impliedIn(id)), ...declarationsOf(types) };
  const [before, used] = [head.replace(/"[^"]*"/g, ""), body].map((text) => new Set(text.match(/[\w$]+/g)));
  const statements = Object.keys(free).flatMap((name) => (used.has(name) && !before.has(name) ? [free[name]] : []));
  const block = /^declare /m.test(body) ? body : `{${body.replace(/^export /gm, "")}\n}`;
  return `${"\n".repeat(line - 1)}${head}${block}\n${statements.join("\n")}\n`;
}

/** Gives each error as `{ id, message }`. The message starts with the page or source file, and the line there. */
export function typeErrorsIn(examples) {
  const programs = examples.map((example, index) => [`example-${index}.ts`, programOf(example)]);
  const peers = examples.some(needsPeers) && existsSync(assets.onnxPeers) ? Object.entries(PEERS) : [];
  const packages = Object.fromEntries(peers.map(([name, file]) => [name, join(assets.onnxPeers, file)]));
  return typeErrorsOf(Object.fromEntries(programs), packages, ["bun"]).map((error) => {
    const [place, index, line] = PLACE.exec(error) ?? [];
    const id = examples[index]?.id;
    return { id, message: (id ? error.replace(place, `${id.replace(/\d+$/, line)}: `) : error).trimEnd() };
  });
}
