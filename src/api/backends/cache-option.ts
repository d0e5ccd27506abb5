import type { CacheUse, Pairs } from "./descriptor.ts";

/** This is for a C half that takes the folder for what it compiles as one more option. */
export const cacheAs = (key: string, options: Pairs): CacheUse => ({
  use: (folder) => ({ options: [...options, [key, folder]] }),
});
