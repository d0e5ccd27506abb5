// usage: node main.js FOLDER [--check]
// Writes the API reference from the doc comments, a page for each entry point.
// It lists what the comments lack, and with --check that is a failure.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Application, Converter, normalizePath, TSConfigReader } from "typedoc";
import { gapsIn } from "./gaps.js";
import { addTensorStatics, arrange, keepWrittenTypes } from "./model.js";
import { PageTheme } from "./pages.js";
import { PageRouter } from "./router.js";

const root = resolve(import.meta.dirname, "../../..");
const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const entries = Object.entries(exports).flatMap(([path, { "tenon-source": source }]) =>
  source ? [{ name: `tenon${path.slice(1)}`, file: normalizePath(join(root, source)) }] : [],
);

const app = await Application.bootstrapWithPlugins(
  {
    entryPoints: entries.map(({ file }) => file),
    tsconfig: join(root, "tsconfig.json"),
    outputs: [{ name: "markdown", path: resolve(process.argv[2]) }],
    plugin: ["typedoc-plugin-markdown", "typedoc-plugin-missing-exports"],
    theme: "tenon",
    router: "tenon",
    readme: "none",
    sort: ["source-order"],
    // gaps.js checks for types that the reference lacks.
    validation: { notExported: false },
    logLevel: "Warn",
    // No page shows where a declaration is, but gaps.js names its file.
    disableGit: true,
    sourceLinkTemplate: "{path}",
    excludeExternals: true,
    excludeProtected: true,
    excludeInternal: true,
    placeInternalsInOwningModule: true,
    // `npm run lint` checks the source with the project's own TypeScript.
    skipErrorChecking: true,
  },
  [new TSConfigReader()],
);
app.renderer.defineTheme("tenon", PageTheme);
app.renderer.defineRouter("tenon", PageRouter);

// The plugin adds the types that no entry point exports as resolving begins, with a priority of 1e9.
let exported;
const noteExports = ({ project }) => {
  exported = new Set(Object.values(project.reflections));
};
app.converter.on(Converter.EVENT_RESOLVE_BEGIN, noteExports, 2e9);
app.converter.on(Converter.EVENT_CREATE_DECLARATION, addTensorStatics);
app.converter.on(Converter.EVENT_CREATE_SIGNATURE, keepWrittenTypes);

const project = await app.convert();
const pageOf = (file) => project.children.find(({ sources }) => sources[0].fullFileName === file);
project.children = entries.map(({ name, file }) => Object.assign(pageOf(file), { name }));
app.validate(project);
arrange(project, exported);
await app.generateOutputs(project);

const gaps = gapsIn(project);
for (const gap of gaps) console.error(gap);
const isLacking = gaps.length > 0 || app.logger.hasWarnings();
if (app.logger.hasErrors() || (isLacking && process.argv.includes("--check"))) process.exitCode = 1;
