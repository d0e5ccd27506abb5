// The layout of the reference's pages. The plugin's own gives every parameter, result and getter a heading.
import { ReflectionKind as Kind, PageKind } from "typedoc";
import { MarkdownTheme, MarkdownThemeContext, ModuleRouter } from "typedoc-plugin-markdown";
import { rankOf, referencesIn, targetOf } from "./model.js";

const WIDTH = 100;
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
const fenced = (lines) => `\`\`\`ts\n${lines.join("\n")}\n\`\`\``;
const code = (text) => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``);
const callsOf = ({ children = [] }) => children.filter(({ signatures }) => signatures?.length);
const titleOf = (call) =>
  call.kindOf(Kind.Constructor) ? `new ${call.parent.name}` : `${call.parent.name}.${call.name}`;

/** The declarations that this one names, apart from itself and its owner. */
function namedBy(reflection, isDeep) {
  const targets = referencesIn(reflection, isDeep).flatMap((type) => targetOf(type.reflection) ?? []);
  return [...new Set(targets)].filter(
    (target) => target.parent.kindOf(Kind.Module) && ![reflection, reflection.parent].includes(target),
  );
}

function typeParametersOf({ typeParameters }) {
  return (typeParameters ?? []).map(
    ({ name, type, default: given }) => `${name}${type ? ` extends ${type}` : ""}${given ? ` = ${given}` : ""}`,
  );
}

const listed = (items, isTall) => (isTall ? `\n${items.map((item) => `  ${item},\n`).join("")}` : items.join(", "));
const angled = (items) => (items.length > 0 ? `<${listed(items, items.join().length > WIDTH - 30)}>` : "");

function signatureText(signature) {
  const { parent, parameters = [], type } = signature;
  const isNew = signature.kindOf(Kind.ConstructorSignature);
  const keyword = parent.kindOf(Kind.Function) ? "function " : parent.flags.isStatic ? "static " : "";
  const name = isNew
    ? "new "
    : signature.name === "__type"
      ? ""
      : `${parent.name}${parent.flags.isOptional ? "?" : ""}`;
  const start = `${keyword}${isNew && parent.kindOf(Kind.Constructor) ? `new ${parent.parent.name}` : name}${angled(typeParametersOf(signature))}`;
  const list = parameters.map(
    ({ name, flags, defaultValue, type }) =>
      `${flags.isRest ? "..." : ""}${name.replace("__namedParameters", "options")}${flags.isOptional || defaultValue ? "?" : ""}: ${type}`,
  );
  const textOf = (isTall) => `${start}(${listed(list, isTall)}): ${type};`;
  return textOf(list.length > 0 && textOf(false).split("\n").at(-1).length > WIDTH);
}

function aliasText(alias) {
  const start = `type ${alias.name}${angled(typeParametersOf(alias))} =`;
  const text = `${start} ${alias.type};`;
  if (text.length <= WIDTH) return text;
  if (alias.type.type === "union")
    return `${start}\n${alias.type.types.map((type) => `  | ${type.stringify("unionElement")}`).join("\n")};`;
  const tall = (type, indent) =>
    type.type === "conditional"
      ? `${type.checkType} extends ${type.extendsType}\n${indent}? ${tall(type.trueType, `${indent}  `)}\n${indent}: ${tall(type.falseType, `${indent}  `)}`
      : `${type}`;
  return `${start}\n  ${tall(alias.type, "    ")};`;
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
    const throwing = tags("@throws").map((text) => `- ${text.replaceAll("\n", "\n  ")}`);
    const others = comment.blockTags.filter(({ tag }) => !["@throws", "@example"].includes(tag));
    return paragraphs(
      this.prose(comment.summary),
      others.map(({ tag, content }) => `${tag[1].toUpperCase()}${tag.slice(2)}: ${this.prose(content)}`),
      tags("@example"),
      throwing.length > 0 && ["Throws:", throwing.join("\n")],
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

  fields(children = []) {
    const items = children.map((field) => {
      const { type, comment } = field.getSignature ?? field;
      const text = this.comment(comment ?? field.comment ?? type.declaration?.signatures?.[0].comment);
      const lines = [`${this.fieldHead(field, type)}${text && `. ${text}`}`, this.commentedFields(type)];
      return `- ${lines
        .filter(Boolean)
        .join("\n")
        .replace(/\n(?=.)/g, "\n  ")}`;
    });
    return items.join("\n");
  }

  /** The fields of an object type that is written in place are listed too, if they have comments. */
  commentedFields(type) {
    const parts = type?.types ?? [type?.elementType ?? type?.target?.elementType ?? type];
    if (type?.types || parts[0] !== type)
      return parts
        .map((part) => this.commentedFields(part))
        .filter(Boolean)
        .join("\n");
    return this.fields(type?.declaration?.children?.filter(({ comment }) => comment));
  }

  call(call) {
    const comments = [call, ...call.signatures].map(({ comment }) => this.comment(comment));
    const base = call.overwrites?.reflection;
    const isRetyped = base && this.router.hasUrl(base) && comments.includes(this.comment(base.signatures[0].comment));
    const parameters = call.signatures[0].parameters ?? [];
    return [
      fenced(call.signatures.map(signatureText)),
      isRetyped ? `This is ${this.link(base, titleOf(base))}, with narrower types.` : [...new Set(comments)],
      this.fields(parameters.filter(({ comment }) => comment)),
      parameters.map(({ type }) => this.commentedFields(type)),
      this.seeAlso(call),
    ];
  }

  declaration(model) {
    if (model.kindOf(Kind.Function)) return this.call(model);
    const bases = model.extendedTypes?.length > 0 ? ` extends ${model.extendedTypes.join(", ")}` : "";
    const keyword = model.kindOf(Kind.Class) ? "class" : model.kindOf(Kind.Interface) ? "interface" : "type";
    const head = model.kindOf(Kind.Variable)
      ? `const ${model.name}: ${model.type};`
      : model.type
        ? aliasText(model)
        : (bases || model.typeParameters || model.signatures || model.indexSignatures) &&
          `${keyword} ${model.name}${angled(typeParametersOf(model))}${bases}`;
    const indexes = (model.indexSignatures ?? []).map(
      ({ parameters: [key], type }) => `[${key.name}: ${key.type}]: ${type};`,
    );
    const calls = callsOf(model);
    return [
      head && fenced([head, ...indexes, ...(model.signatures ?? []).map(signatureText)]),
      this.comment(model.comment),
      this.commentedFields(model.type),
      this.seeAlso(model),
      this.fields(model.children?.filter((child) => !calls.includes(child))),
      calls.map((call) => [`#### ${titleOf(call)}`, this.call(call)]),
    ];
  }

  entryPoint(page) {
    const groups = GROUPS.map(([title, lead], rank) => ({
      title,
      lead,
      children: page.children.filter((child) => rankOf(child) === rank),
    }));
    const linksTo = (children) =>
      [...new Set(children.map((child) => this.link(child.tryGetTargetReflectionDeep?.() ?? child, child.name)))].join(
        ", ",
      );
    const present = groups.filter(({ children }) => children.length > 0);
    return paragraphs(
      NOTICE,
      `# ${page.name}`,
      this.comment(page.comment),
      present
        .filter(({ lead }) => !lead)
        .map(({ title, children }) => `- ${title}: ${linksTo(children)}`)
        .join("\n"),
      present
        .filter(({ children }) => !children[0].isReference())
        .map(({ title, lead, children }) => [
          `## ${title}`,
          lead,
          children.map((child) => [`### ${child.name}`, this.declaration(child)]),
        ]),
    );
  }

  index({ children }) {
    const items = children.map(
      (page) =>
        `- ${this.link(page)}: ${this.prose(page.comment?.summary ?? [])
          .split("\n\n")[0]
          .replaceAll("\n", " ")}`,
    );
    return paragraphs(
      NOTICE,
      "# API reference",
      "Each entry point has a page. A code such as `INVALID_ARGUMENT` under “Throws” is the `code` of a " +
        "[`TenonError`](tenon.md#tenonerror). A call that returns a promise rejects with that error instead.",
      items.join("\n"),
    );
  }
}

export class PageTheme extends MarkdownTheme {
  render(page) {
    const context = new PageContext(this, page, this.application.options);
    return `${page.model.isProject() ? context.index(page.model) : context.entryPoint(page.model)}\n`;
  }
}

/** Its anchors are those that GitHub makes from the headings. A field has its owner's. */
export class PageRouter extends ModuleRouter {
  buildPages(project) {
    this.fullUrls.set(project, "README.md");
    const pages = project.children.map((page) => {
      const url = `${page.name.replace("tenon/", "").replace("/", "-")}.md`;
      const counts = new Map();
      const place = (reflection, title) => {
        const slug = title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-");
        const count = counts.get(slug) ?? 0;
        counts.set(slug, count + 1);
        const anchor = count > 0 ? `${slug}-${count}` : slug;
        for (const each of [reflection, ...(reflection.children ?? [])]) {
          this.anchors.set(each, anchor);
          this.fullUrls.set(each, `${url}#${anchor}`);
        }
      };
      this.fullUrls.set(page, url);
      place({}, page.name);
      for (const child of page.children.filter((each) => !each.isReference())) {
        place(child, child.name);
        for (const call of callsOf(child)) place(call, titleOf(call));
      }
      return { kind: PageKind.Reflection, model: page, url };
    });
    return [{ kind: PageKind.Index, model: project, url: "README.md" }, ...pages];
  }
}
