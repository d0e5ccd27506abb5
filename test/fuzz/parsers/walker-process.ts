// walkers.cc as a process, under ASan and UBSan. It is started again after a crash, so that the input can be shrunk.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import { ERROR_CODES } from "../../../src/ffi/abi.ts";
import { TenonError } from "../../../src/mod.ts";
import { folderWith } from "../../support/process.ts";

const FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-ffunction-sections", "-Wl,--gc-sections"];
// The suite itself may be running under another sanitiser.
const { LD_PRELOAD: _, ...inherited } = process.env;
const env = { ...inherited, ASAN_OPTIONS: "detect_leaks=0:max_allocation_size_mb=64:hard_rss_limit_mb=1024" };

export const canWalk = () => spawnSync("g++", ["-print-file-name=libasan.so"], { env }).stdout?.includes("/") ?? false;

let program = "";

function compile() {
  const [c, cc, output] = [
    ...["walkers.c", "walkers.cc"].map((name) => join(import.meta.dirname, name)),
    join(folderWith(), "walkers"),
  ];
  execFileSync("g++", [...FLAGS, "-x", "c", c, "-x", "c++", cc, "-o", output], { env, stdio: "pipe" });
  return output;
}

export class WalkerProcess {
  #child = null;
  #pending = null;

  /** Resolves with how much the walker kept of the file. */
  async walk(name, bytes) {
    const head = Buffer.alloc(20);
    head.write(name);
    head.writeUInt32LE(bytes.length, 16);
    this.#child ??= this.#start();
    const line = await new Promise((resolve, reject) => {
      this.#pending = { resolve, reject };
      this.#child.stdin.write(Buffer.concat([head, bytes]));
    });
    const [status, found, ...words] = line.trim().split(" ");
    if (status !== "0") throw new TenonError(ERROR_CODES[status - 1], words.join(" "));
    return Number(found);
  }

  #start() {
    const child = spawn((program ||= compile()), { env });
    let report = "";
    child.stdin.on("error", () => {});
    child.stderr.on("data", (text) => (report += text));
    // A line is short enough to be written, and read, in one piece.
    child.stdout.on("data", (line) => this.#pending.resolve(`${line}`));
    return child.on("close", (code, signal) => {
      this.#child = null;
      this.#pending.reject(new Error(`The walker ended with ${signal ?? code}: ${report.slice(0, 1500)}`));
    });
  }

  async [Symbol.asyncDispose]() {
    if (this.#child) await new Promise((resolve) => this.#child.on("close", resolve).stdin.end());
  }
}
