/**
 * Serves models over HTTP, by the Open Inference Protocol.
 *
 * @module
 */
export { createHandler, type InferenceHandler } from "./server/handler.ts";
export type { HandlerOptions } from "./server/options.ts";
