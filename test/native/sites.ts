// The places in a sanitised library that allocate, by their lines in the source.
import { execFileSync } from "node:child_process";

const output = (command: string, ...args: string[]) =>
  execFileSync(command, args, { encoding: "utf8", maxBuffer: 1 << 28, env: { PATH: process.env.PATH } });

/** Offsets are in hexadecimal. Each has a line for each function that it was inlined into, innermost first. */
function linesOf(library: string, offsets: readonly string[]): string[][] {
  return output("addr2line", "--addresses", "--inlines", "-e", library, ...offsets)
    .split(/^0x\w+\n/m)
    .slice(1)
    .map((lines) => lines.match(/(?<=\/)shim\/[^:\n]+:\d+/g) ?? []);
}

export const lineOf = (library: string, offset: string): string => linesOf(library, [offset])[0].join(" < ");

/** The lines of the library whose calls are not in `failed`, which is what faults.c noted. */
export function neverFailed(library: string, failed: string): string[] {
  const calls = output("objdump", "--disassemble", "--no-show-raw-insn", library).matchAll(
    /^ *(\w+):\t(?:call|bl)\s.*<__wrap_\w+@plt>/gm,
  );
  const offsets = [...calls].map(([, offset]) => offset);
  if (offsets.length === 0) throw new Error(`${library} makes no call that can be failed`);
  const noted = [...new Set(failed.split("\n"))].filter((site) => site.startsWith(`${library}\t`));
  const innermost = (list: string[]) => (list.length > 0 ? linesOf(library, list).map(([line]) => line) : []);
  const reached = new Set(innermost(noted.map((site) => site.split("\t")[1])));
  return [...new Set(innermost(offsets))].filter((line) => line && !reached.has(line));
}
