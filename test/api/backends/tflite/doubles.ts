// Builds the TEST DOUBLES in vendors/double/, which are one library under several names.
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { backendNamed } from "../../../../src/api/backends/registry.ts";
import { surveyBackend } from "../../../../src/api/backends/survey.ts";
import { assets } from "../../../support/assets.ts";
import { doubleLibrary } from "../../../support/doubles/kit.ts";
import { folderWith } from "../../../support/process.ts";

/** Gives the file of one of the tests' releases, which are folders. */
export function pathOf(library) {
  const backend = backendNamed("tflite");
  if (!assets[library]) return surveyBackend(backend).runtime.library;
  return join(
    assets[library],
    readdirSync(assets[library]).find((name) => backend.libraryPattern.test(name)),
  );
}

export const vendorDouble = () =>
  doubleLibrary("tflite/vendors", "double.so", `-DLITERT=${JSON.stringify(pathOf("tflite"))}`);

/** A new folder, with a link of each name to its file. */
export function folderLinking(files) {
  const folder = folderWith();
  for (const [name, file] of Object.entries(files)) symlinkSync(file, join(folder, name));
  return folder;
}
