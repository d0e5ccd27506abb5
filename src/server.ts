export { createHandler, type InferenceHandler } from "./server/handler.ts";
export type { HandlerOptions } from "./server/options.ts";
