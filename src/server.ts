export { createHandler, type InferenceHandler } from "./service/http/handler.ts";
export type { HandlerOptions } from "./service/http/options.ts";
