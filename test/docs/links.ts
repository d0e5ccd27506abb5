// The links between the project's own pages and files.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "../support/process.ts";
import { FENCE } from "./pages.ts";

const proseOf = (page) => readFileSync(join(root, page), "utf8").replace(FENCE, "");

/** As GitHub makes them from the headings. */
function anchorsOf(page) {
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

export function brokenLinksOf(page) {
  const links = [
    ...proseOf(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?![a-z]+:)([^)\s]+)/g),
  ];
  return links.flatMap(([, link]) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    const works = existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
    return works ? [] : [`${page}: ${link}`];
  });
}
