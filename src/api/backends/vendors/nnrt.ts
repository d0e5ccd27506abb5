import type { BackendDescriptor } from "../descriptor.ts";

export type NnrtOptions = Record<string, never>;

export const nnrt: BackendDescriptor<NnrtOptions> = {
  name: "nnrt",
  title: "NNRt",
  libraryPattern: /^$/,
  systemNames: [],
  checkOptions: () => ({}),
  plan: () => ({ attempts: [] }),
};
