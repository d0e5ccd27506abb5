// usage: bun test/docs/main.ts [--types] PATH…
// Checks only the pages and the doc comments whose paths start with these. With --types, it runs no example.
import { parseArgs } from "node:util";
import { commentExamplesOf, SOURCES } from "./comments.ts";
import { brokenLinksOf } from "./links.ts";
import { runPages } from "./outcomes.ts";
import { examplesOf, PAGES } from "./pages.ts";
import { typeErrorsIn } from "./types.ts";

const { values, positionals } = parseArgs({ options: { types: { type: "boolean" } }, allowPositionals: true });
const [pages, sources] = [PAGES, SOURCES].map((paths) =>
  paths.filter((path) => positionals.some((start) => path.startsWith(start))),
);
const unknown = positionals.filter((start) => ![...pages, ...sources].some((path) => path.startsWith(start)));
if (positionals.length === 0 || unknown.length > 0) {
  console.error(`Name pages or source files from the project's root, as in docs/text.md src/api/text. ${unknown}`);
  process.exit(2);
}

const found = await Promise.all(pages.map(examplesOf));
const examples = [...found.flatMap((page) => page.examples), ...sources.flatMap(commentExamplesOf)];
const faults = [
  ...(examples.length > 0 ? typeErrorsIn(examples) : []).map(({ message }) => message),
  ...found.flatMap(({ strays }, at) => strays.map((key) => `${pages[at]}: the set-up's "${key}" picks no one block`)),
  ...pages.flatMap(brokenLinksOf).map((link) => `${link} leads to no file or heading of the package`),
];
const { outcomes = [], code = 0, stderr } = values.types || pages.length === 0 ? {} : await runPages(pages);
faults.push(...outcomes.flatMap(({ id, error }) => (error ? [`${id}: ${error}`] : [])));
if (code !== 0) faults.push(`The process ended with ${code}, just after ${outcomes.at(-1)?.id}: ${stderr}`);

for (const fault of faults) console.error(fault);
console.log(`${examples.length} type-checked, ${outcomes.length} examples and commands run, ${faults.length} faults`);
process.exitCode = faults.length > 0 ? 1 : 0;
