export { type GenerateOptions, generate } from "./api/text/generate.ts";
