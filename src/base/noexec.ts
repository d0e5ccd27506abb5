// The system's own words for code on a noexec mount do not say what is wrong.
import { fs, path } from "./builtins.ts";

/** This is what glibc's loader says, and what starting a program gives. */
const REFUSAL = /(\/[^:\n]*): (?:failed to map segment|Permission denied|Operation not permitted)/;

/** It gives undefined if the mounts cannot be read, as Deno allows only with --allow-all. */
function isOnNoexec(file: string): boolean | undefined {
  try {
    const real = fs().realpathSync(file);
    const mounts = fs().readFileSync("/proc/self/mounts", "utf8").trim().split("\n");
    const places = mounts.map((line) => {
      const [, point, , options] = line.split(" ");
      return {
        point: point.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8))),
        options,
      };
    });
    // A later mount hides the earlier ones at or below its place.
    const mount = places.findLast(({ point }) => `${real}/`.startsWith(path().join(point, "/")));
    return mount?.options.split(",").includes("noexec");
  } catch {
    return undefined;
  }
}

/** Adds the cause and its fix to a message about a file that would not load or start, if its mount is the cause. */
export function explainNoexec(message: string): string {
  const [refusal, file] = REFUSAL.exec(message) ?? [];
  const isNoexec = refusal ? isOnNoexec(file) : false;
  if (!(isNoexec ?? refusal?.endsWith("segment"))) return message;
  return `${message}. It ${isNoexec ? "is" : "may be"} on a noexec mount. Keep it on another: for Tenon's cache, set TENON_CACHE_DIR to a folder there`;
}
