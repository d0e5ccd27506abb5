// Checks the definition of a backend from outside the project. docs/writing-a-backend.md is its manual.
import {
  type Check,
  checkBoolean,
  checkFields,
  checkPath,
  checkRecord,
  checkText,
  listOf,
  oneOf,
  required,
} from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { BackendDefinition } from "../backends/definition.ts";
import type { BackendDescriptor } from "../backends/descriptor.ts";
import { backendNames } from "../backends/registry.ts";
import { allFormats, type FormatDefinition, type SecondFile } from "../model/format.ts";
import { COMMON_OPTIONS } from "./config.ts";

function checkFunction(value: unknown, what: string): never {
  if (typeof value !== "function") throw invalid(`${what} must be a function, got ${show(value)}`);
  return value as never;
}

/** A flag that makes a pattern remember its last match would make the next file's result depend on it. */
function checkPattern(value: unknown, what: string): RegExp {
  if (!(value instanceof RegExp)) throw invalid(`${what} must be a RegExp, got ${show(value)}`);
  return new RegExp(value.source, value.flags.replace(/[gy]/g, ""));
}

const texts = listOf(checkText);

function checkSecondFile(value: unknown, what: string): SecondFile {
  const second = checkFields<SecondFile>(value, what, {
    extension: checkText,
    need: oneOf(["always", "usually", "rarely"]),
    replaces: checkPattern,
    renamed: checkRecord as Check<never>,
  });
  for (const key of ["extension", "need"] as const) required(second[key], `${what}.${key}`);
  return second;
}

function checkFormat(value: unknown, what: string): FormatDefinition {
  const format = checkFields<FormatDefinition>(value, what, {
    id: checkText,
    title: checkText,
    signature: (given, where) => (given instanceof RegExp ? checkPattern : checkFunction)(given, where),
    weakSignature: checkPattern,
    extensions: listOf((given, where) => checkText(given, where).toLowerCase()),
    second: checkSecondFile,
    takesFirstInstalled: checkBoolean,
    namesItsFiles: checkBoolean,
    isOpaque: checkBoolean,
    foundInFolderBy: oneOf(["extension", "content", "both", "never"]),
    twinOf: checkFunction,
    readMetadata: checkFunction,
    findLooseWeights: checkFunction,
    nameLooseWeights: checkFunction,
    advice: checkText,
  });
  for (const key of ["id", "title"] as const) required(format[key], `${what}.${key}`);
  return format;
}

const DESCRIPTOR_CHECKS = {
  title: checkText,
  module: checkPath,
  libraries: texts,
  libraryPattern: checkPattern,
  installedFolders: checkFunction,
  sdkFolders: checkFunction,
  arrange: checkFunction,
  environment: checkFunction,
  recipes: checkFunction,
  installsOnFirstUse: checkBoolean,
  takesAnyMemory: checkBoolean,
  takesDelegates: checkBoolean,
  takesExternalData: checkBoolean,
  isFragile: checkBoolean,
  checkOptions: checkFunction,
  checkFile: checkFunction,
  checkRuntime: checkFunction,
  describeDevice: checkFunction,
  describeProperty: checkFunction,
  prepare: checkFunction,
  plan: checkFunction,
  optionsForShapes: checkFunction,
  explain: checkFunction,
  meansUnsupported: checkFunction,
  readHeader: checkFunction,
  isUnproven: checkBoolean,
  inspectBoard: checkFunction,
  withoutPreprocessing: checkRecord,
};

function checkNames({ name, formats, alsoReads = [] }: BackendDefinition): void {
  if (!/^[a-z][a-z\d-]*$/.test(name))
    throw invalid(`A backend's name has lower-case letters, digits and hyphens, got ${show(name)}`);
  if ([...backendNames(), ...COMMON_OPTIONS].includes(name) || name in {})
    throw invalid(`The name ${show(name)} is taken`);
  const known = allFormats().flatMap(({ id, advice }) => (advice ? [] : id));
  const taken = formats?.find(({ id }) => allFormats().some((format) => format.id === id));
  if (taken) throw invalid(`The format ${show(taken.id)} is another backend's; name it in alsoReads`);
  const unknown = alsoReads.find((id) => !known.includes(id));
  if (unknown) throw invalid(`backend.alsoReads has ${show(unknown)}, but the formats are ${known.join(", ")}`);
}

export function checkDefinition(value: unknown): BackendDefinition {
  const definition = checkFields<BackendDefinition>(value, "backend", {
    name: checkText,
    ...DESCRIPTOR_CHECKS,
    formats: listOf(checkFormat),
    alsoReads: texts,
    delegate: checkRecord as Check<never>,
    descriptor(given, what) {
      const load: () => unknown = checkFunction(given, what) as () => unknown;
      return () => checkFields<Partial<BackendDescriptor>>(load(), `${what}()`, DESCRIPTOR_CHECKS);
    },
    extensions: texts,
    recognizes: checkFunction,
    weightsExtension: checkText,
    options: texts,
    inMemory: checkBoolean,
  });
  const { name, module, libraries, formats, extensions, recognizes, weightsExtension } = definition;
  if (!name || !module || !(libraries || definition.descriptor))
    throw invalid("A backend needs a name, a module and libraries");
  if (formats && (extensions || recognizes || weightsExtension))
    throw invalid("A backend with formats gives its extensions, signatures and second files there");
  checkNames(definition);
  return definition;
}
