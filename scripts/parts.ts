// Builds the code that a package loads on demand, for tsup.config.ts.
//
// `onDemand` blocks, and Node 20.16 can load only CommonJS that way. So each such piece of code becomes a part: a
// CommonJS file that exports a function. `link` calls that once, with what `import "tenon"` has already loaded.
// No module is in two files of the package, so there is one of each class and of each table.
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { build, type Metafile, type Plugin } from "esbuild";

const SOURCE = resolve("src");
const MAIN = join(SOURCE, "mod.ts");
const ON_DEMAND = /\brequire\("(\.[^"]+\.ts)"\)/g;
/** esbuild would turn a call of `require` into one of its own helper, which a user's bundler cannot follow. */
const REQUIRE = "requireOfPart";
/** esbuild keeps those of a class's members, which every import would then read. The type declarations have them all. */
const DOC_COMMENT = /^ *\/\*\*[\s\S]*?\*\/\n/gm;

const LINKER = `
  const linked = new Map();
  export function link(part) {
    if (!linked.has(part)) linked.set(part, part(link));
    return linked.get(part);
  }
  link.url = import.meta.url;`;

export interface Layout {
  /** `import "tenon"` loads these modules. */
  readonly eager: ReadonlySet<string>;
  /** Each of these modules starts a part, which also has what only that module imports. */
  readonly parts: ReadonlySet<string>;
  /** These are the eager modules that the parts import. */
  readonly lent: readonly string[];
  readonly exportsOf: (module: string) => string;
}

const idOf = (module: string) => relative(SOURCE, module).replace(/\.ts$/, "").replaceAll(/\W/g, "_");
const requireOf = (part: string) => `link(${REQUIRE}("./${idOf(part)}.cjs"))`;
export const restoreRequire = (code: string): string => code.replaceAll(REQUIRE, "require");

/** Gives a module's code, with each `require` of a source file changed to that of its part. */
export function readModule(path: string): string {
  const code = readFileSync(path, "utf8").replace(DOC_COMMENT, "");
  const changed = code.replace(ON_DEMAND, (_, file) => requireOf(resolve(dirname(path), file)));
  return changed === code ? code : `import { link } from "linker";\n${changed}`;
}

export async function findLayout(entries: readonly string[]): Promise<Layout> {
  const options = { format: "esm", platform: "node", outdir: "dist", write: false, metafile: true } as const;
  const whole = await build({ ...options, entryPoints: [...entries], bundle: true, packages: "external" });
  const modules = Object.keys(whole.metafile.inputs).filter((file) => file.endsWith(".ts"));
  const apart = await build({ ...options, entryPoints: modules, logLevel: "error" });
  const names = new Map(Object.values(apart.metafile.outputs).map((each) => [each.entryPoint, each.exports.join()]));

  type Kind = Metafile["inputs"][string]["imports"][number]["kind"];
  const importsOf = (module: string, wanted: Kind = "import-statement") =>
    whole.metafile.inputs[relative(".", module)].imports
      .filter(({ kind, external }) => kind === wanted && !external)
      .map(({ path }) => resolve(path));
  const all = modules.map((file) => resolve(file));
  const reach = (starts: Iterable<string>, isOutside: (module: string) => boolean = () => false) => {
    const found = new Set(starts);
    for (const module of found) for (const next of importsOf(module)) if (!isOutside(next)) found.add(next);
    return found;
  };

  const eager = reach([MAIN]);
  const parts = new Set(all.flatMap((module) => importsOf(module, "require-call")));
  const needless = [...parts].find((part) => eager.has(part));
  if (needless) throw new Error(`${needless} is loaded on demand, but "tenon" also imports it`);
  const inParts = reach(parts, (module) => eager.has(module));
  for (const module of all.filter((each) => !inParts.has(each)))
    for (const next of importsOf(module)) if (inParts.has(next)) parts.add(next);
  for (;;) {
    const members = [...parts].flatMap((part) => [...reach([part], (each) => eager.has(each) || parts.has(each))]);
    const shared = members.find((module, at) => members.indexOf(module) < at);
    if (!shared) break;
    parts.add(shared);
  }
  const lent = new Set([...inParts].flatMap((module) => importsOf(module)).filter((module) => eager.has(module)));
  return { eager, parts, lent: [...lent], exportsOf: (module) => names.get(relative(".", module)) ?? "" };
}

/**
 * Gives the module "lender". Its `link` is the linker's, once that has the eager modules to lend. esbuild orders chunks
 * by the names that they use, so whatever links a part as it loads must take `link` from here.
 */
function lenderFor({ lent, exportsOf }: Layout): string {
  const imports = lent.map((module) => `import * as ${idOf(module)} from ${JSON.stringify(module)};`);
  const table = lent.map((module) => {
    const fields = exportsOf(module).replace(/[^,]+/g, (name) => `${name}: ${idOf(module)}.${name}`);
    return `${idOf(module)}: () => ({ ${fields} })`;
  });
  return `import { link as bare } from "linker"; ${imports.join("\n")}
    export const link = Object.assign(bare, { lent: { ${table.join(",\n")} } });`;
}

/** Provides the modules that are `named`, and replaces each import for which `codeFor` gives code. */
function replacing(named: Record<string, string>, codeFor: (module: string) => string | undefined): Plugin {
  const namespace = "replaced";
  return {
    name: namespace,
    setup(build) {
      build.onResolve({ filter: /^(linker|lender)$/ }, ({ path }) => ({ path, namespace, pluginData: named[path] }));
      build.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
        const module = resolve(resolveDir, path);
        const code = kind === "entry-point" ? undefined : codeFor(module);
        return code ? { path: idOf(module), namespace, pluginData: code } : undefined;
      });
      build.onLoad({ filter: /./, namespace }, ({ pluginData }) => ({ contents: pluginData, resolveDir: SOURCE }));
    },
  };
}

/** With this plugin, an entry point that imports a part's module gets it from the part. */
export function importingParts(layout: Layout): Plugin {
  const { parts, exportsOf } = layout;
  return replacing({ linker: LINKER, lender: lenderFor(layout) }, (module) =>
    parts.has(module)
      ? `import { onDemand } from "./base/on-demand.ts"; import { link } from "lender";
         export const { ${exportsOf(module)} } = onDemand(import.meta.url, () => ${requireOf(module)})();`
      : undefined,
  );
}

/** Gives each part's file name and code. */
export async function buildParts({ eager, parts, exportsOf }: Layout): Promise<[string, string][]> {
  const imported = replacing({ linker: "export const link = givenLink;" }, (module) => {
    if (!eager.has(module) && !parts.has(module)) return undefined;
    const exports = eager.has(module) ? `link.lent.${idOf(module)}()` : requireOf(module);
    return `import { link } from "linker"; export const { ${exportsOf(module)} } = ${exports};`;
  });
  const own: Plugin = {
    name: "own",
    setup: (build) => build.onLoad({ filter: /\.ts$/ }, ({ path }) => ({ loader: "ts", contents: readModule(path) })),
  };
  const { outputFiles } = await build({
    entryPoints: [...parts].map((part) => ({ in: part, out: idOf(part) })),
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    bundle: true,
    packages: "external",
    platform: "node",
    target: "node20",
    format: "cjs",
    define: { "import.meta.url": "givenLink.url" },
    banner: { js: '"use strict";\nmodule.exports = (givenLink) => {\nconst module = {};' },
    footer: { js: "return module.exports;\n};" },
    plugins: [imported, own],
    write: false,
  });
  return outputFiles.map(({ path, text }) => [path, restoreRequire(text)]);
}
