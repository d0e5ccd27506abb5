// The TypeScript that the reference shows for a declaration.
import { ReflectionKind as Kind } from "typedoc";

const WIDTH = 100;

const listed = (items, isTall) => (isTall ? `\n${items.map((item) => `  ${item},\n`).join("")}` : items.join(", "));

function typeParametersOf({ typeParameters = [] }) {
  const items = typeParameters.map(({ name, type, default: given }) =>
    [name, type && `extends ${type}`, given && `= ${given}`].filter(Boolean).join(" "),
  );
  return items.length > 0 ? `<${listed(items, items.join().length > 0.7 * WIDTH)}>` : "";
}

function nameOf({ name, kind, flags, parent }) {
  if (kind === Kind.Constructor) return `new ${parent.name}`;
  if (kind === Kind.Function) return `function ${name}`;
  return kind === Kind.Method ? `${flags.isStatic ? "static " : ""}${name}${flags.isOptional ? "?" : ""}` : "";
}

function parameterText({ name, flags, defaultValue, type }) {
  // TypeDoc names a parameter that is destructured so.
  const shown = name === "__namedParameters" ? "options" : name;
  return `${flags.isRest ? "..." : ""}${shown}${flags.isOptional || defaultValue ? "?" : ""}: ${type}`;
}

export function signatureText(signature) {
  const start = `${nameOf(signature.parent)}${typeParametersOf(signature)}`;
  const parameters = (signature.parameters ?? []).map(parameterText);
  const textOf = (isTall) => `${start}(${listed(parameters, isTall)}): ${signature.type};`;
  return textOf(parameters.length > 0 && textOf(false).split("\n").at(-1).length > WIDTH);
}

function branchesOf(type, indent) {
  if (type.type !== "conditional") return `${type}`;
  const [yes, no] = [type.trueType, type.falseType].map((branch) => branchesOf(branch, `${indent}  `));
  return `${type.checkType} extends ${type.extendsType}\n${indent}? ${yes}\n${indent}: ${no}`;
}

function aliasText(start, type) {
  const text = `${start} = ${type};`;
  if (text.length <= WIDTH) return text;
  const lines = type.type === "union" ? type.types.map((member) => `| ${member.stringify("unionElement")}`) : null;
  return `${start} =\n  ${lines?.join("\n  ") ?? branchesOf(type, "    ")};`;
}

/** It is empty for a class or an interface whose heading and members say all that there is. */
export function declarationLines(model) {
  const { name, type, extendedTypes, indexSignatures = [], signatures = [] } = model;
  if (model.kindOf(Kind.Variable)) return [`const ${name}: ${type};`];
  const keyword = { [Kind.Class]: "class", [Kind.Interface]: "interface", [Kind.TypeAlias]: "type" }[model.kind];
  const start = `${keyword} ${name}${typeParametersOf(model)}`;
  if (type) return [aliasText(start, type)];
  const head = extendedTypes.length > 0 ? `${start} extends ${extendedTypes.join(", ")}` : start;
  const body = [
    ...indexSignatures.map(({ parameters: [key], type }) => `[${key.name}: ${key.type}]: ${type};`),
    ...signatures.map(signatureText),
  ];
  if (body.length > 0) return [`${head} {`, ...body.map((line) => line.replace(/^/gm, "  ")), "}"];
  return head === `${keyword} ${name}` ? [] : [head];
}
