// The layout of the reference's pages. The plugin's own gives every parameter, result and getter a heading.
import { ReflectionKind as Kind } from "typedoc";
import { MarkdownTheme, MarkdownThemeContext } from "typedoc-plugin-markdown";
import { declarationLines, signatureText } from "./code.js";
import { rankOf, referencesIn, targetOf } from "./model.js";
import { callsOf, titleOf } from "./router.js";

const NOTICE = "<!-- `npm run format` generates this file from the doc comments in src/. -->";
const GROUPS = [
  ["Classes"],
  ["Functions"],
  ["Constants"],
  ["Types"],
  ["From other entry points"],
  ["Supporting types", "Signatures name these types, but a program cannot import them."],
];

const paragraphs = (...parts) => parts.flat(Number.POSITIVE_INFINITY).filter(Boolean).join("\n\n");
const fenced = (lines) => lines.length > 0 && `\`\`\`ts\n${lines.join("\n")}\n\`\`\``;
const bullets = (items) => items.map((item) => `- ${item.replace(/\n(?=.)/g, "\n  ")}`).join("\n");
const code = (text) => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``);

/** The declarations that this one names, apart from itself and its owner. */
function namedBy(reflection, isDeep) {
  const targets = referencesIn(reflection, isDeep).flatMap((type) => targetOf(type.reflection) ?? []);
  return [...new Set(targets)].filter(
    (target) => target.parent.kindOf(Kind.Module) && ![reflection, reflection.parent].includes(target),
  );
}

class PageContext extends MarkdownThemeContext {
  link = (reflection, text = reflection.name) => `[${code(text)}](${this.urlTo(targetOf(reflection))})`;

  /** A page of the manual that a comment names becomes a link. */
  prose(parts) {
    const linked = parts.map((part) => {
      if (part.kind === "text")
        return { ...part, text: part.text.replace(/\bdocs\/([\w-]+\.md(?:#[\w-]+)?)/g, "[$1](../$1)") };
      return part.target?.isDeclaration?.() ? { ...part, target: targetOf(part.target) } : part;
    });
    return this.helpers.getCommentParts(linked).trim();
  }

  comment(comment) {
    if (!comment) return "";
    const tags = (name) => comment.getTags(name).map(({ content }) => this.prose(content));
    const throwing = bullets(tags("@throws"));
    const others = comment.blockTags.filter(({ tag }) => !["@throws", "@example"].includes(tag));
    return paragraphs(
      this.prose(comment.summary),
      others.map(({ tag, content }) => `${tag[1].toUpperCase()}${tag.slice(2)}: ${this.prose(content)}`),
      tags("@example"),
      throwing && ["Throws:", throwing],
    );
  }

  /** A code block can hold no link, so the types that it names are listed after it. */
  seeAlso(reflection) {
    const links = namedBy(reflection, false).map((target) => this.link(target));
    return links.length > 0 ? `Types: ${links.join(", ")}.` : "";
  }

  /** Its type is a link if it names one declaration, and is followed by links if it names several. */
  fieldHead(field, type) {
    const name = /^[\w$]+$/.test(field.name) ? field.name : JSON.stringify(field.name);
    const head = code(`${field.flags.isStatic ? "static " : ""}${name}${field.flags.isOptional ? "?" : ""}`);
    const targets = namedBy(field, true);
    if (targets.length === 1) return `${head}: ${this.link(targets[0], `${type}`)}`;
    const links = targets.map((target) => this.link(target)).join(", ");
    return `${head}: ${code(`${type}`)}${links && ` (see ${links})`}`;
  }

  fieldItem(field) {
    const { type, comment } = field.getSignature ?? field;
    const text = this.comment(comment ?? field.comment ?? type.declaration?.signatures?.[0].comment);
    const inner = bullets(this.itemsWithin(type));
    return `${this.fieldHead(field, type)}${text && `. ${text}`}${inner && `\n${inner}`}`;
  }

  /** An item for each comment within a type: on a field of an object, or on a member of a union. */
  itemsWithin(type) {
    const fields = type?.declaration?.children?.filter(({ comment }) => comment) ?? [];
    const members = (type?.elementSummaries ?? []).flatMap((summary, at) =>
      summary.length > 0 ? `${code(`${type.types[at]}`)}: ${this.prose(summary)}` : [],
    );
    const parts = [type?.types, type?.typeArguments, type?.elementType, type?.target?.elementType].flat();
    return [
      ...fields.map((field) => this.fieldItem(field)),
      ...members,
      ...parts.flatMap((part) => (part ? this.itemsWithin(part) : [])),
    ];
  }

  call(call) {
    const comments = [call, ...call.signatures].map(({ comment }) => this.comment(comment));
    const base = call.overwrites?.reflection;
    const isRetyped = base && this.router.hasUrl(base) && comments.includes(this.comment(base.signatures[0].comment));
    const parameters = call.signatures[0].parameters ?? [];
    return [
      fenced(call.signatures.map(signatureText)),
      isRetyped ? `This is ${this.link(base, titleOf(base))}, with narrower types.` : [...new Set(comments)],
      bullets(parameters.flatMap((each) => (each.comment ? this.fieldItem(each) : this.itemsWithin(each.type)))),
      bullets(this.itemsWithin(call.signatures[0].type)),
      this.seeAlso(call),
    ];
  }

  declaration(model) {
    if (model.kindOf(Kind.Function)) return this.call(model);
    const calls = callsOf(model);
    return [
      fenced(declarationLines(model)),
      this.comment(model.comment),
      bullets(this.itemsWithin(model.type)),
      this.seeAlso(model),
      bullets(model.children.filter((child) => !calls.includes(child)).map((field) => this.fieldItem(field))),
      calls.map((call) => [`#### ${titleOf(call)}`, this.call(call)]),
    ];
  }

  /** What another entry point also exports is only a link to its place there. */
  entryPoint(page) {
    const [contents, sections] = [[], []];
    for (const [rank, [title, lead]] of GROUPS.entries()) {
      const children = page.children.filter((child) => rankOf(child) === rank);
      if (children.length === 0) continue;
      const links = children.map((child) => this.link(child.tryGetTargetReflectionDeep?.() ?? child, child.name));
      if (!lead) contents.push(`${title}: ${[...new Set(links)].join(", ")}`);
      if (children[0].isReference()) continue;
      sections.push(
        `## ${title}`,
        lead,
        children.map((child) => [`### ${child.name}`, this.declaration(child)]),
      );
    }
    return paragraphs(NOTICE, `# ${page.name}`, this.comment(page.comment), bullets(contents), sections);
  }

  index({ children: pages }) {
    return paragraphs(
      NOTICE,
      "# API reference",
      "Each entry point has a page. A code such as `INVALID_ARGUMENT` under “Throws” is the `code` of a " +
        "[`TenonError`](tenon.md#tenonerror). A call that returns a promise rejects with that error instead.",
      bullets(pages.map((page) => `${this.link(page)}: ${this.comment(page.comment).split("\n\n")[0]}`)),
    );
  }
}

export class PageTheme extends MarkdownTheme {
  render(page) {
    const context = new PageContext(this, page, this.application.options);
    return `${page.model.isProject() ? context.index(page.model) : context.entryPoint(page.model)}\n`;
  }
}
