// Services, and what is left of them. What reads /proc is for Linux.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { until } from "./managers.ts";
import { folderWith, runScript } from "./process.ts";
import { testOnOneHost, testUnless } from "./test.ts";

export const REMOTE = { implementation: "remote" };

const NOT_LINUX = process.platform !== "linux" && "needs Linux";

export const testOnLinux = (name, body) => testUnless(NOT_LINUX, name, body);
export const testOnOneLinuxHost = (name, body) => testOnOneHost(name, body, { skipReason: NOT_LINUX });

function orElse(read, otherwise) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const fileOf = (pid, name) => orElse(() => readFileSync(`/proc/${pid}/${name}`, "latin1"), "");
const statusOf = (pid) =>
  fileOf(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ");

export const exists = (pid) => fileOf(pid, "stat") !== "";
/** An orphan that has ended is the system's to reap. */
export const isAlive = (pid) => exists(pid) && statusOf(pid)[0] !== "Z";
export const parentOf = (pid) => Number(statusOf(pid)[1]);
export const librariesOf = (pid) => fileOf(pid, "maps");
export const signal = (pid, name) => orElse(() => process.kill(pid, name), false);

/** Those that are alive, workers included, and have this in their environment. */
export const servicesMarked = (mark) =>
  readdirSync("/proc")
    .filter(
      (pid) => /^\d/.test(pid) && fileOf(pid, "comm") === "tenon-service\n" && fileOf(pid, "environ").includes(mark),
    )
    .map(Number);

/** The sockets and the shared memory that a process has. */
export function holdingsOf(pid) {
  const files = readdirSync(`/proc/${pid}/fd`).map((fd) => orElse(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ""));
  const count = (list, part) => list.filter((entry) => entry.includes(part)).length;
  return {
    sockets: count(files, "socket:"),
    shared: count([...files, ...librariesOf(pid).split("\n")], "memfd:tenon"),
  };
}

const catchesSigterm = (pid) => BigInt(`0x${/SigCgt:\s*(\w+)/.exec(fileOf(pid, "status"))[1]}`) & (1n << 14n);

/** The command starts as a host, and then becomes the service. */
const hasBecomeService = (pid) =>
  process.platform === "linux"
    ? fileOf(pid, "comm") === "tenon-service\n" && catchesSigterm(pid)
    : execFileSync("ps", ["-o", "comm=", "-p", String(pid)], { encoding: "utf8" }).endsWith("tenon-service\n");

export const tenon = (args, options) => runScript("src/cli/main.ts", args, options);

/** Runs `tenon service`. Disposing of it stops it, and requires that it ends well unless it was killed. */
export async function startService(flags = [], { socket = join(folderWith(), "s"), env } = {}) {
  const service = { socket, config: { ...REMOTE, remote: { socket } } };
  await new Promise((onOutput, reject) => {
    service.ending = tenon(["service", "--socket", socket, ...flags], {
      env,
      onStart: ({ pid }) => (service.pid = pid),
      onOutput,
    });
    service.ending.then(({ stderr }) => reject(new Error(stderr)));
  });
  await until(() => hasBecomeService(service.pid));
  service.stop = () => {
    signal(service.pid, "SIGTERM");
    return service.ending;
  };
  service[Symbol.asyncDispose] = async () => assert.ok([0, "SIGKILL"].includes((await service.stop()).code));
  return service;
}
