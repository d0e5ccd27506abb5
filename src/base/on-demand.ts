// Loads code when it is first needed, so that `import "tenon"` stays small. It blocks, as `openSync` does.
import { modules } from "./builtins.ts";

/**
 * `load` is written `() => require("./file.ts")`, the one form that bundlers follow, and `from` is the caller's
 * `import.meta.url`. Only Bun gives a module a `require`, so one is lent for the length of the call.
 * A package has such files as CommonJS: see scripts/parts.ts.
 */
export function onDemand<Loaded>(from: string, load: () => Loaded): () => Loaded {
  let loaded: Loaded | undefined;
  return () => (loaded ??= withRequire(from, load));
}

function withRequire<Loaded>(from: string, load: () => Loaded): Loaded {
  const globals = globalThis as { require?: unknown };
  const before = globals.require;
  globals.require = (file: string) => modules().createRequire(from)(file);
  try {
    return load();
  } finally {
    if (before) globals.require = before;
    else delete globals.require;
  }
}
