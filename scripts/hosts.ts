// The three hosts, as this project's development dependencies install them.
import { join } from "node:path";

export const root: string = join(import.meta.dirname, "..");

export interface Host {
  readonly name: "bun" | "deno" | "node";
  /** The command that runs a script. */
  readonly run: readonly string[];
}

const binary = (name: string) => join(root, "node_modules", ".bin", name);

export const HOSTS: readonly Host[] = [
  { name: "bun", run: [binary("bun")] },
  { name: "deno", run: [binary("deno"), "run", "--allow-all"] },
  { name: "node", run: [binary("node")] },
];

// No host needs to call home for these.
process.env.DENO_NO_UPDATE_CHECK = "1";
process.env.DO_NOT_TRACK = "1";
