// The links between the project's own pages and files.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { root } from "../support/process.ts";
import { FENCE, PAGES } from "./pages.ts";

const LINK = /(?:\]\(|^\[[^\]]+\]: +|\b(?:src|srcset|href)=")(?![a-z]+:)([^)"\s]+)/gm;
const { files } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
/** npm packs the first three unasked. */
const PACKED = ["README.md", "LICENSE", "package.json", ...files];

/** Every Markdown file of the package. */
export const DOCUMENTS = [
  ...PAGES,
  "CHANGELOG.md",
  ...readdirSync(join(root, "docs/reference")).map((name) => `docs/reference/${name}`),
];

const proseOf = (page) => readFileSync(join(root, page), "utf8").replace(FENCE, "");

/** As GitHub makes them from the headings. */
function readAnchors(page) {
  const anchors = [...proseOf(page).matchAll(/^#+ +(.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\([^)]*\)|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return anchors.map((anchor, at) => {
    const earlier = anchors.slice(0, at).filter((other) => other === anchor).length;
    return earlier > 0 ? `${anchor}-${earlier}` : anchor;
  });
}

const known = {};
const anchorsOf = (page) => (known[page] ??= readAnchors(page));

/** A link is broken too if its file is in a checkout but not in the installed package, as those of examples/ are. */
export function brokenLinksOf(page) {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(LINK)].flatMap(([, link]) => {
    const [path, anchor] = link.split("#");
    const target = path ? posix.join(posix.dirname(page), path) : page;
    const isPacked = !path || PACKED.some((part) => `${target}/`.startsWith(`${part}/`));
    const works = isPacked && existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
    return works ? [] : [`${page}: ${link}`];
  });
}
