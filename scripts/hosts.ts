// The hosts that the tests and the benchmark run on.
import { join } from "node:path";
import { cacheFolder, platformName } from "../src/base/places.ts";
import { isWindows } from "../src/base/system.ts";
import type { HostName } from "../src/ffi/adapter.ts";

export const root: string = join(import.meta.dirname, "..");

export interface Host {
  readonly name: HostName | "node26";
  /** The command that runs a script. */
  readonly run: readonly string[];
}

/** On Windows .bin has batch files, which only a shell runs. */
const PROGRAMS_ON_WINDOWS = { bun: "bun/bin/bun.exe", deno: "deno/deno.exe", node: "node/bin/node.exe" };

export const programOf = (host: HostName): string =>
  join(root, "node_modules", isWindows ? PROGRAMS_ON_WINDOWS[host] : `.bin/${host}`);

/** `npm run setup` installs these. Their Node is 24, which uses ffi-rs. */
export const HOSTS: readonly Host[] = [
  { name: "bun", run: [programOf("bun")] },
  { name: "deno", run: [programOf("deno"), "run", "--allow-all"] },
  { name: "node", run: [programOf("node")] },
];

export const NODE_26_VERSION = "26.15.1";

/** This Node uses node:ffi. It is the test asset `node26`, so `fetchAsset("node26")` must come before any use. */
export const NODE_26: Host = {
  name: "node26",
  run: [
    join(cacheFolder(), "test-assets", `node-${NODE_26_VERSION}-${platformName()}`, isWindows ? "node.exe" : "node"),
  ],
};

export const ALL_HOSTS: readonly Host[] = [...HOSTS, NODE_26];

// No host needs to call home for these.
process.env.DENO_NO_UPDATE_CHECK = "1";
process.env.DO_NOT_TRACK = "1";
