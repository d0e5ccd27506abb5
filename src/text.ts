/**
 * Generates text with a language model.
 *
 * @module
 */
export { type GenerateOptions, generate } from "./api/text/generate.ts";
