// The host's modules, loaded on first use: importing them all would cost more than the rest of `import "tenon"`.
import type * as ChildProcess from "node:child_process";
import type * as Crypto from "node:crypto";
import type * as Fs from "node:fs";
import type * as Module from "node:module";
import type * as Net from "node:net";
import type * as Os from "node:os";
import type * as Path from "node:path";
import type * as Timers from "node:timers";
import type * as Url from "node:url";
import type * as Zlib from "node:zlib";

function lazy<T>(id: string): () => T {
  let module: T | undefined;
  return () => (module ??= process.getBuiltinModule(id) as T);
}

export const childProcess: () => typeof ChildProcess = lazy("node:child_process");
export const crypto: () => typeof Crypto = lazy("node:crypto");
export const fs: () => typeof Fs = lazy("node:fs");
export const modules: () => typeof Module = lazy("node:module");
export const net: () => typeof Net = lazy("node:net");
export const os: () => typeof Os = lazy("node:os");
export const path: () => typeof Path = lazy("node:path");
export const timers: () => typeof Timers = lazy("node:timers");
export const url: () => typeof Url = lazy("node:url");
export const zlib: () => typeof Zlib = lazy("node:zlib");
