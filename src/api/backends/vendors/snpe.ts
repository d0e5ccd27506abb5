import type { BackendDescriptor } from "../descriptor.ts";

export type SnpeOptions = Record<string, never>;

export const snpe: BackendDescriptor<SnpeOptions> = {
  name: "snpe",
  title: "SNPE",
  libraryPattern: /^$/,
  systemNames: [],
  checkOptions: () => ({}),
  plan: () => ({ attempts: [] }),
};
