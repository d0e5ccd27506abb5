// The code blocks of the README and docs/, and the set-ups in setups/ that they run in.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "../support/process.ts";

const SCRIPTS = { ts: "ts", typescript: "ts", mts: "ts", js: "mjs", javascript: "mjs", mjs: "mjs" };
const SHELLS = ["sh", "bash", "shell", "console"];
export const FENCE = /^([ \t]*)(`{3,}|~{3,}) *(\w*).*\n([\s\S]*?)^[ \t]*\2/gm;
const COMMAND =
  /(?:^|[|&;] )(?:\w+=\S+ )*(?:npx |bunx )?((?:tenon|label_classify)(?: (?:'[^']*'|"[^"]*"|[^|&;<>'"])*|$))/g;

export const PAGES = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

/** `line` is that of the block's first line of code. */
function blocksOf(page) {
  const text = readFileSync(join(root, page), "utf8");
  return [...text.matchAll(FENCE)].map(({ 3: language, 4: code, index }) => ({
    language,
    code,
    line: text.slice(0, index).split("\n").length + 1,
  }));
}

async function setUpOf(page) {
  const file = join(root, "test/docs/setups", `${basename(page, ".md")}.ts`);
  return existsSync(file) ? (await import(pathToFileURL(file).href)).default : {};
}

/** Each has its `setUps`: the page's, and then its own. `strays` are the set-up's keys that pick no one block. */
export async function examplesOf(page) {
  const { blocks: own = {}, ...common } = await setUpOf(page);
  const blocks = blocksOf(page).filter(({ language }) => Object.hasOwn(SCRIPTS, language));
  const examples = blocks.map(({ language, code, line }) => {
    const setUps = [common, ...Object.keys(own).flatMap((key) => (code.includes(key) ? [own[key]] : []))];
    return {
      id: `${page}:${line}`,
      extension: SCRIPTS[language],
      code,
      line,
      setUps,
      needs: setUps.flatMap(({ needs = [] }) => needs),
      cannotRun: setUps.findLast(({ cannotRun }) => cannotRun)?.cannotRun,
    };
  });
  const strays = Object.keys(own).filter((key) => blocks.filter(({ code }) => code.includes(key)).length !== 1);
  return { examples, strays };
}

const wordsOf = (text) =>
  text.match(/(?:'[^']*'|"[^"]*"|\S)+/g).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));

/** Tenon's command lines: those in a shell's block, and those after a `$` in any other. */
export function commandsOf(page) {
  return blocksOf(page).flatMap(({ language, code, line }) =>
    [...code.matchAll(/^(?:.*\\\n)*.+/gm)].flatMap(({ 0: whole, index }) => {
      if (!SHELLS.includes(language) && !/^\s*\$ /.test(whole)) return [];
      const text = whole.replaceAll("\\\n", " ").replace(/^\s*(\$ )?|(^|\s)#.*/g, "");
      const id = `${page}:${line + code.slice(0, index).split("\n").length - 1}`;
      return [...text.matchAll(COMMAND)].map(([, command]) => ({ id, words: wordsOf(command) }));
    }),
  );
}
