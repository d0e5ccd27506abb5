// Changes TypeDoc's model of the source into the API as a user meets it.
import {
  Comment,
  DeclarationReflection,
  ReflectionKind as Kind,
  LiteralType,
  makeRecursiveVisitor,
  ReflectionType,
  UnionType,
} from "typedoc";

/** The types that signatures name, and that no entry point exports. */
export const supporting = new Set();

/** Each of these declarations is shown as a part of another. */
const joined = new Map();
export const targetOf = (reflection) => joined.get(reflection) ?? reflection;

/** The kinds of declaration, in the order that a page has them. The supporting types come last. */
const RANKS = [Kind.Class, Kind.Function, Kind.Variable, Kind.Interface | Kind.TypeAlias, Kind.Reference];
export const rankOf = (child) => (supporting.has(child) ? RANKS.length : RANKS.findIndex((kind) => child.kindOf(kind)));

/** The references in a declaration or a signature, and with `isDeep` those in its members too. */
export function referencesIn(reflection, isDeep = true, found = []) {
  const visitor = makeRecursiveVisitor({
    reference: (type) => found.push(type),
    reflection: ({ declaration }) => referencesIn(declaration, true, found),
  });
  for (const part of reflection.parameters ?? []) referencesIn(part, true, found);
  for (const type of [reflection.type, reflection.default, ...(reflection.extendedTypes ?? [])]) type?.visit(visitor);
  reflection.traverse((child) => {
    if (!child.isParameter() && (isDeep || !child.isDeclaration())) referencesIn(child, true, found);
  });
  return found;
}

/** TypeDoc gives a signature the compiler's expansion of each type, which loses the names that the source chose. */
export function keepWrittenTypes(context, signature, node) {
  const written = (type) => context.converter.convertType(context.withScope(signature), type);
  if (node?.type) signature.type = written(node.type);
  signature.parameters?.forEach((parameter, at) => {
    if (node?.parameters?.[at]?.type) parameter.type = written(node.parameters[at].type);
  });
  signature.typeParameters?.forEach((parameter, at) => {
    if (node?.typeParameters?.[at]?.constraint) parameter.type = written(node.typeParameters[at].constraint);
  });
}

/** `TensorOf` is exported only as a type, so TypeDoc leaves out its static methods, which programs call on `Tensor`. */
export function addTensorStatics(context, reflection) {
  if (reflection.name !== "TensorOf" || !reflection.kindOf(Kind.Interface)) return;
  const inside = Object.assign(context.withScope(reflection), { shouldBeStatic: true });
  const statics = context.checker.getTypeOfSymbol(context.getSymbolFromReflection(reflection)).getProperties();
  for (const symbol of statics) if (symbol.name !== "prototype") context.converter.convertSymbol(inside, symbol);
}

/** `Tensor` is a constant and a union type over the class `TensorOf`, and programs use the three as one class. */
function joinTensor(page) {
  const find = (name, kind) => page.children.find((child) => child.name === name && child.kindOf(kind));
  const [value, type] = [find("Tensor", Kind.Variable), find("Tensor", Kind.TypeAlias)];
  const tensor = Object.assign(find("TensorOf", Kind.Interface), { name: "Tensor", kind: Kind.Class });
  const text =
    "\n\nThe type `Tensor<D>` is a union with a member for each dtype in `D`, and a plain `Tensor` has every dtype. " +
    "Checking `dtype` therefore narrows `data`. The type of one member is `TensorOf<D>`.";
  tensor.comment = value.comment;
  tensor.comment.summary.push({ kind: "text", text });
  for (const part of [value, type]) joined.set(part, tensor);
  page.children = page.children.filter((child) => !joined.has(child));
}

/** A namespace's members move up to its page, under their whole names. */
function flattenNamespaces(page) {
  page.children = (page.children ?? []).flatMap((child) => {
    if (child.name === "default") return [];
    if (!child.kindOf(Kind.Namespace)) return [child];
    return (child.children ?? []).map((each) =>
      Object.assign(each, { name: `${child.name}.${each.name}`, parent: page }),
    );
  });
}

/** `(typeof LIST)[number]` and `keyof TABLE` become the names that they stand for. */
function spellOut(alias) {
  const { objectType, operator, target } = alias.type ?? {};
  const table = operator === "keyof" ? (target.queryType?.reflection.type.declaration ?? target.reflection) : undefined;
  const names =
    objectType?.queryType?.reflection.type.target?.elements ??
    table?.children?.map(({ name }) => new LiteralType(name));
  if (names) alias.type = new UnionType(names);
}

/** TypeDoc prints a method of an object type as `any`, so each becomes a field that holds a function. */
function typeInlineMethods(project) {
  for (const method of project.getReflectionsByKind(Kind.Method)) {
    if (!method.parent.kindOf(Kind.TypeLiteral)) continue;
    const { signatures } = method;
    method.comment ??= signatures[0].comment;
    method.type = new ReflectionType(
      Object.assign(new DeclarationReflection("__type", Kind.TypeLiteral), { signatures }),
    );
  }
}

/** A built-in delegate's hook is handed a session, whose members would bring in all of the native layer. */
function makeOpaque(declaration) {
  declaration.children = [];
  declaration.comment = new Comment([{ kind: "text", text: "Only Tenon's own code uses the members of this type." }]);
}

/** A public base is named, and its members are not repeated. Any other base only lends its members. */
function foldBases(declaration, exported, members) {
  const coreOf = (base) => (["Partial", "Omit"].includes(base.name) ? coreOf(base.typeArguments[0]) : base);
  const publicOf = (base) => [targetOf(coreOf(base).reflection)].filter((core) => exported.has(core));
  const bases = (declaration.extendedTypes ?? []).filter((base) => base.name === "Error" || publicOf(base).length > 0);
  const inherited = bases.flatMap(publicOf).flatMap((base) => members.get(base).map(({ name }) => name));
  declaration.extendedTypes = bases;
  declaration.children = members
    .get(declaration)
    .filter(({ name, flags }) => !name.startsWith("[") && !(flags.isInherited && inherited.includes(name)));
}

/** `exported` has the reflections that come from the entry points' own exports. */
export function arrange(project, exported) {
  const pages = project.children;
  typeInlineMethods(project);
  for (const page of pages) flattenNamespaces(page);
  joinTensor(pages[0]);
  const members = new Map(pages.flatMap(({ children }) => children).map((each) => [each, each.children ?? []]));
  for (const declaration of members.keys()) {
    foldBases(declaration, exported, members);
    if (declaration.kindOf(Kind.TypeAlias)) spellOut(declaration);
    if (declaration.name === "Session") makeOpaque(declaration);
  }
  // A supporting type goes on the first page that names it, and one that nothing names any longer is left out.
  for (const page of pages) page.children = page.children.filter((child) => exported.has(child));
  for (const page of pages) {
    for (const declaration of page.children)
      for (const { reflection } of referencesIn(declaration)) {
        if (!members.has(reflection) || exported.has(reflection) || supporting.has(reflection)) continue;
        supporting.add(reflection);
        page.children.push(Object.assign(reflection, { parent: page }));
      }
    page.children.sort((a, b) => rankOf(a) - rankOf(b) || a.name.localeCompare(b.name, "en"));
  }
}
