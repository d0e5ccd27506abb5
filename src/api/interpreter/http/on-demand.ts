// "tenon" loads the runner through this file. The build ties whatever is loaded on demand to all of "tenon", which
// "tenon/client" must not load with the runner.
export { HttpRunner } from "./runner.ts";
