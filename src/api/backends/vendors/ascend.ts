import type { BackendDescriptor } from "../descriptor.ts";

export type AscendOptions = Record<string, never>;

export const ascend: BackendDescriptor<AscendOptions> = {
  name: "ascend",
  title: "AscendCL",
  libraryPattern: /^$/,
  systemNames: [],
  checkOptions: () => ({}),
  plan: () => ({ attempts: [] }),
};
