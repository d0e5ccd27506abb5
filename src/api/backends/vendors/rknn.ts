import type { BackendDescriptor } from "../descriptor.ts";

export type RknnOptions = Record<string, never>;

export const rknn: BackendDescriptor<RknnOptions> = {
  name: "rknn",
  title: "RKNN",
  libraryPattern: /^$/,
  systemNames: [],
  checkOptions: () => ({}),
  plan: () => ({ attempts: [] }),
};
