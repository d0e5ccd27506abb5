// What differs between Linux, macOS and Windows, apart from native code and the cache's place.

/** Deno takes 30 ms to make `process`, so nothing may touch that on import. */
const system: string = (globalThis as { Deno?: { build: { os: string } } }).Deno?.build.os ?? process.platform;

export const isWindows: boolean = ["win32", "windows"].includes(system);

/** OpenHarmony has Linux's kernel. */
export const isLinux: boolean = ["linux", "openharmony"].includes(system);

/** The same path, for a pattern that knows one separator. Only on Windows is a backslash not part of a name. */
export const withSlashes = (file: string): string => (isWindows ? file.replaceAll("\\", "/") : file);

/** These ask a program to stop. Windows has no SIGTERM: it sends Ctrl-C, Ctrl-Break, and SIGHUP as a console closes. */
export const STOP_SIGNALS: readonly NodeJS.Signals[] = isWindows
  ? ["SIGINT", "SIGBREAK", "SIGHUP"]
  : ["SIGINT", "SIGTERM"];

/** This variable names the temporary folder. */
export const TEMPORARY_VARIABLE: string = isWindows ? "TEMP" : "TMPDIR";

/** Windows takes these for devices in every folder, and before Windows 11 with any extension too. */
export const isReservedName = (name: string): boolean =>
  isWindows && /^(con|prn|aux|nul|(com|lpt)[\d¹²³])(\.|$)/i.test(name);

/** Windows neither removes nor replaces a file that is loaded or mapped, or that a virus scanner is reading. */
export const isInUse = (code: string | undefined): boolean =>
  isWindows && ["EPERM", "EACCES", "EBUSY", "ENOTEMPTY"].includes(code ?? "");
