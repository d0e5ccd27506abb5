// The README and docs/: links, and examples, all in one child process. docs/development.md says how to set one up.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { CHART, drawChart } from "../../bench/chart.ts";
import { root } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";
import { commentExamplesOf, SOURCES } from "./comments.ts";
import { brokenLinksOf, DOCUMENTS } from "./links.ts";
import { runPages } from "./outcomes.ts";
import { commandsOf, examplesOf, PAGES } from "./pages.ts";
import { needsPeers, typeErrorsIn } from "./types.ts";

const FAULTY = "test/fixtures/faulty.md";
const MISTYPED = ["test/fixtures/mistyped.md", "test/fixtures/mistyped.ts"];

let running = null;

/** Empty if all is well. */
async function errorsOf(id) {
  const { outcomes, code, stderr } = await (running ??= runPages([...PAGES, FAULTY]));
  const own = outcomes.filter((outcome) => outcome.id === id);
  assert.ok(own.length > 0, `The process ended with ${code}, just after ${outcomes.at(-1)?.id}: ${stderr}`);
  return own.map(({ error }) => error ?? "").join("");
}

async function assertWorks(id) {
  const errors = await errorsOf(id);
  assert.ok(!errors, `${id}: ${errors}`);
}

const pages = await Promise.all(PAGES.map(async (page) => ({ page, ...(await examplesOf(page)) })));
const faulty = [...(await examplesOf(FAULTY)).examples, ...commandsOf(FAULTY)];

for (const { page, examples } of pages) {
  for (const { id, needs, cannotRun } of examples) {
    const name = `the example at ${id} ${cannotRun ? `parses, and is NOT RUN: ${cannotRun}` : "runs"}`;
    testWith(needs, name, () => assertWorks(id));
  }
  const commands = commandsOf(page);
  if (commands.length === 0) continue;
  test(`the command lines in ${page} have real commands and flags`, async () => {
    for (const { id } of commands) await assertWorks(id);
  });
}

const inComments = SOURCES.flatMap(commentExamplesOf);
const examples = [...pages.flatMap((page) => page.examples), ...inComments];
const mistyped = [...(await examplesOf(MISTYPED[0])).examples, ...commentExamplesOf(MISTYPED[1])];
let typeErrors = null;

/** An error that lies in no example, such as one in the compiler's options, counts against them all. */
function typeErrorsOf(some) {
  typeErrors ??= typeErrorsIn([...examples, ...mistyped]);
  return typeErrors.filter(({ id }) => !id || some.some((each) => each.id === id)).map(({ message }) => message);
}

test("the examples of the pages and the doc comments type-check in a strict project", () => {
  assert.ok(inComments.length > 50);
  assert.deepEqual(typeErrorsOf(examples.filter((example) => !needsPeers(example))), []);
});

testWith(["onnxPeers"], "the examples that use transformers.js type-check against its declarations", () => {
  assert.ok(examples.some(needsPeers));
  assert.deepEqual(typeErrorsOf(examples.filter(needsPeers)), []);
});

test("an example with a wrong type fails, at its line", () => {
  const [page, source] = MISTYPED;
  assert.deepEqual(
    typeErrorsOf(mistyped).map((message) => /^\S+ TS\d+/.exec(message)[0]),
    [
      `${page}:5: TS18048`,
      `${page}:9: TS2551`,
      `${page}:15: TS2304`,
      `${page}:19: TS2304`,
      `${page}:23: TS7006`,
      `${source}:5: TS2345`,
      `${source}:11: TS2339`,
    ],
  );
});

test("no page has a command that could fetch another's package named tenon", () => {
  const FETCHING =
    /\b(?:npx|bunx|dlx|deno x) (?:tenon|label_classify)\b|\b(?:npm install|bun add|deno add) (?:npm:)?tenon\b/;
  assert.deepEqual(
    PAGES.filter((page) => FETCHING.test(readFileSync(join(root, page), "utf8"))),
    [],
  );
});

test("the chart shows the figures that the page has", () => {
  assert.equal(readFileSync(CHART, "utf8"), drawChart(), "Run node bench/chart.ts");
});

test("each source file that the architecture names exists", () => {
  const files = ["src", "shim", "scripts", "test"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((file) => `/${folder}/${file}`),
  );
  const named = readFileSync(join(root, "docs/architecture.md"), "utf8").match(/(?<=`)[\w/-]+\.(ts|cc?|h)(?=`)/g);
  assert.ok(named.length > 30);
  assert.deepEqual(
    named.filter((name) => !files.some((file) => file.endsWith(`/${name}`))),
    [],
  );
});

test("links lead to files and headings that the package has", () => {
  assert.deepEqual(DOCUMENTS.flatMap(brokenLinksOf), []);
  assert.deepEqual(
    brokenLinksOf(FAULTY),
    ["absent.md", "#absent", "../../README.md#absent", "../../examples/chat.ts", "absent.png"].map(
      (link) => `${FAULTY}: ${link}`,
    ),
  );
});

test("each set-up is for a page, and each of its keys picks one block", () => {
  const names = PAGES.map((page) => `${basename(page, ".md")}.ts`);
  const orphans = readdirSync(join(root, "test/docs/setups")).filter((name) => !names.includes(name));
  assert.deepEqual([...orphans, ...pages.flatMap(({ page, strays }) => strays.map((key) => `${page}: ${key}`))], []);
});

test("an example or a command line that is wrong fails", async () => {
  const reasons = [
    /Tensor\.zeros is not a function/,
    /Tensor is not defined/,
    /feeds is not defined/,
    /Missing/,
    /absent\.onnx/,
    /absent\.onnx/,
    /says \[2, 4\]/,
    /says \[0\.4, …\]/,
    /must replace https:\/\/example\.invalid/,
    /--fast/,
    /"convert" is not a command/,
    /--colour/,
  ];
  assert.equal(faulty.length, reasons.length);
  for (const [index, { id }] of faulty.entries()) assert.match(await errorsOf(id), reasons[index]);
});
