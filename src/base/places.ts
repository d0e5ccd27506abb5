// Where Tenon's own files are on this machine.
import { fs, modules, os, path, url } from "./builtins.ts";
import { codeOf, messageOf, TenonError } from "./error.ts";
import { isLinux, isWindows, withSlashes } from "./system.ts";

/** Where `bun build --compile`, `deno compile` and Electron keep a program's files. Only JavaScript can read them. */
const EMBEDDED_ROOT = /^\/\$bunfs\/|^B:\/~BUN\/|^.*\/deno-compile-[^/]+\/|^.*\.asar\//;

/** Those that a release has a shim for. Any other compiles its own. */
export const PLATFORMS = [
  "linux-x64",
  "linux-arm64",
  "linux-x64-musl",
  "linux-arm64-musl",
  "darwin-arm64",
  "darwin-x64",
  "win32-x64",
] as const;

function isOnMusl(): boolean {
  if ((process.platform as string) === "openharmony") return true;
  // Deno has no build for musl, and lets nothing short of --allow-all read this.
  if (!isLinux || process.versions.deno) return false;
  try {
    return fs().readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-");
  } catch {
    return false;
  }
}

let platform: string | undefined;

export function platformName(): string {
  return (platform ??= `${isLinux ? "linux" : process.platform}-${process.arch}${isOnMusl() ? "-musl" : ""}`);
}

/** A folder and each folder above it. */
export function ancestorsOf(folder: string): string[] {
  const parent = path().dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}

/** These may be searched for code. On Windows any user can make a folder at the root of C:. */
export function codeFoldersFrom(folder: string): string[] {
  return ancestorsOf(folder).filter((each) => !(isWindows && /^c:\\$/i.test(each)));
}

/** The file that has this code: a module or a bundle. One in CommonJS has no URL, and nor has a module on the web. */
export function codeFile(): string {
  const address = import.meta.url as string | undefined;
  if (address?.startsWith("file:")) return url().fileURLToPath(address);
  return typeof __filename === "string" ? __filename : path().resolve(process.argv[1] ?? process.execPath);
}

/** Whether this program is a single executable, with that file or folder inside. */
export function isEmbedded(file: string): boolean {
  const root = EMBEDDED_ROOT.exec(withSlashes(codeFile()))?.[0];
  return root !== undefined && `${withSlashes(file)}/`.startsWith(root);
}

/** It gives undefined on another host. */
export function doesDenoGrant(wanted: object): boolean | undefined {
  const { Deno } = globalThis as { Deno?: { permissions: { querySync(wanted: object): { state: string } } } };
  return Deno && Deno.permissions.querySync(wanted).state === "granted";
}

/** Whether the host lets this program use a file without asking its user, as Deno may not. */
export function isPermitted(file: string, access: "read" | "write" = "read"): boolean {
  const isGranted = doesDenoGrant({ name: access, path: file });
  if (isGranted !== undefined) return isGranted || isEmbedded(file);
  return process.permission?.has(`fs.${access}`, file) ?? true;
}

function findPackage(): string | undefined {
  const file = codeFile();
  const above = codeFoldersFrom(path().dirname(file)).find((folder) =>
    fs().existsSync(path().join(folder, "shim/tenon.h")),
  );
  try {
    // A bundle has only the code, but may still be in the project that has the package.
    return above ?? path().dirname(modules().createRequire(file).resolve("tenon/package.json"));
  } catch {
    return undefined;
  }
}

let root: string | undefined;

/** The folder of the package or the checkout. */
export function packageFolder(): string {
  root ??= isEmbedded(codeFile()) ? undefined : findPackage();
  if (root) return root;
  throw new TenonError(
    "SHIM_UNAVAILABLE",
    `Tenon's native files are not with ${codeFile()}. Make them with \`tenon bundle BACKEND\`, and put that folder ${
      isEmbedded(codeFile()) ? "in the executable" : "beside this file"
    }`,
  );
}

/** Whether the folder is there, or could be made. Where the host forbids asking, it is taken to be. */
function canHave(folder: string): boolean {
  if (!isPermitted(folder) || fs().existsSync(folder) || doesDenoGrant({ name: "sys" }) === false) return true;
  try {
    const nearest = ancestorsOf(folder).find((each) => fs().existsSync(each)) as string;
    fs().accessSync(nearest, fs().constants.W_OK);
    return fs().statSync(nearest).isDirectory();
  } catch (error) {
    return !["EACCES", "EROFS", "EPERM"].includes(codeOf(error) ?? "");
  }
}

function userCaches(): string {
  // Deno needs another permission for homedir.
  if (isWindows) return process.env.LOCALAPPDATA || path().join(os().homedir(), "AppData/Local");
  return path().join(process.env.HOME || os().homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
}

/** A container's user often has no home, or one such as "/" that it cannot write to. */
export function cacheAtHome(): string | undefined {
  try {
    const folder = path().join(userCaches(), "tenon");
    return path().isAbsolute(folder) && canHave(folder) ? folder : undefined;
  } catch {
    return undefined;
  }
}

/** Code is loaded from this folder, so nobody else may have made it, or be able to change or replace it. */
function temporaryCache(): string {
  const [OTHERS_WRITE, STICKY] = [0o022, 0o1000];
  try {
    if (isWindows) throw new Error("its owner cannot be checked on Windows");
    const [parent, user] = [fs().realpathSync(os().tmpdir()), process.geteuid?.()];
    const { uid: owner, mode } = fs().statSync(parent);
    if ((owner !== 0 && owner !== user) || (mode & OTHERS_WRITE && !(mode & STICKY)))
      throw new Error(`other users can replace what is in ${parent}`);
    const folder = path().join(parent, `tenon-cache-${user}`);
    fs().mkdirSync(folder, { recursive: true, mode: 0o700 });
    const status = fs().lstatSync(folder);
    if (status.isDirectory() && status.uid === user && !(status.mode & OTHERS_WRITE)) return folder;
    throw new Error(`${folder} is not this user's alone`);
  } catch (cause) {
    throw new TenonError(
      "SHIM_UNAVAILABLE",
      `Tenon has no place for its cache: this user has no home to write to, and the temporary folder will not do (${messageOf(cause)}). Set TENON_CACHE_DIR to a folder of your own`,
      { cause },
    );
  }
}

export function cacheFolder(): string {
  const { TENON_CACHE_DIR: chosen, XDG_CACHE_HOME: caches } = process.env;
  const { isAbsolute, join } = path();
  if (chosen && !isAbsolute(chosen)) {
    throw new TenonError("INVALID_ARGUMENT", `TENON_CACHE_DIR must be an absolute path, got "${chosen}"`);
  }
  if (chosen) return chosen;
  if (caches && isAbsolute(caches)) return join(caches, "tenon");
  return cacheAtHome() ?? temporaryCache();
}

export function backendsCache(): string {
  return path().join(cacheFolder(), "backends");
}
