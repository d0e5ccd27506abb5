// The files and the anchors of the reference.
import { ReflectionKind as Kind, PageKind } from "typedoc";
import { ModuleRouter } from "typedoc-plugin-markdown";

/** These members have headings of their own. */
export const callsOf = ({ children = [] }) => children.filter(({ signatures }) => signatures?.length);
export const titleOf = (call) =>
  call.kindOf(Kind.Constructor) ? `new ${call.parent.name}` : `${call.parent.name}.${call.name}`;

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
