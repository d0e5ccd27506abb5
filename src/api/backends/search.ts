// Where a vendor's library may be, in the order to try. Never the working directory.

import { fs, path } from "../../base/builtins.ts";
import { codeOf, invalid, messageOf } from "../../base/error.ts";
import { nativeFolder } from "../../base/native-folder.ts";
import { backendsCache, codeFile, codeFoldersFrom, platformName } from "../../base/places.ts";
import { isWindows } from "../../base/system.ts";
import type { Backend } from "./descriptor.ts";

const FOLDER_VARIABLES = ["TENON_BACKEND_LIBRARY_DIR", "AIDLITE_BACKEND_LIBRARY_DIR"];

export interface Candidate {
  /** Why this place is searched. */
  readonly origin: string;
  /** A file, or a bare name for the system's loader. With a problem, it may be a folder. */
  readonly path: string;
  /** Set if it is not worth opening. */
  readonly problem?: string;
  /** This library, which was passed over, must be in the process before the candidate is. */
  readonly loadFirst?: string;
}

function isInstallOf({ name }: Backend, folder: string): boolean {
  return (
    folder.startsWith(`${name}-`) && /^\d/.test(folder.slice(name.length + 1)) && folder.endsWith(`-${platformName()}`)
  );
}

/** Sorts text with the highest numbers in it first. */
export function byVersion(a: string, b: string): number {
  const [left, right] = [a, b].map((text) => text.replace(/\d+/g, (digits) => digits.padStart(16, "0")));
  return left === right ? 0 : left < right ? 1 : -1;
}

/** Whether `tenon install --gpu` made this folder, or the one that has this library. */
export const isGpuInstall = (place: string): boolean => /\+gpu\b[^/\\]*([/\\][^/\\]+)?$/.test(place);

/** The system's loader crashes on an ELF file that was cut short. Its section table comes last. */
export function findDamage(file: string): string | undefined {
  const header = Buffer.alloc(64);
  const descriptor = fs().openSync(file, "r");
  try {
    fs().readSync(descriptor, header, 0, header.length, 0);
    if (header.toString("latin1", 0, 5) !== "\x7fELF\x02") return undefined;
    const whole = Number(header.readBigUInt64LE(40)) + header.readUInt16LE(58) * header.readUInt16LE(60);
    const { size } = fs().fstatSync(descriptor);
    return size < whole ? `the file is truncated: it has ${size} of at least ${whole} bytes` : undefined;
  } finally {
    fs().closeSync(descriptor);
  }
}

function problemOf(error: unknown): string {
  return codeOf(error) === "ENOENT" ? "not found" : messageOf(error);
}

/** A library, or the libraries and installs in a folder. Those for a GPU are first, and then the highest versions. */
function candidatesAt(place: string, origin: string, backend: Backend): Candidate[] {
  try {
    const status = fs().statSync(place);
    if (!status.isDirectory())
      return [{ origin, path: place, problem: status.isFile() ? findDamage(place) : "not a file" }];
    const names = fs()
      .readdirSync(place)
      .filter((name) => backend.libraryPattern.test(name) || isInstallOf(backend, name))
      .sort((a, b) => Number(isGpuInstall(b)) - Number(isGpuInstall(a)) || byVersion(a, b));
    if (names.length === 0) return [{ origin, path: place, problem: `the folder has no ${backend.title} library` }];
    return names.flatMap((name) => candidatesAt(path().join(place, name), origin, backend));
  } catch (error) {
    return [{ origin, path: place, problem: problemOf(error) }];
  }
}

/** The one place that the caller or the environment allows, if there is one. */
export function exclusiveCandidates(backend: Backend, libraryPath: string | undefined): Candidate[] | undefined {
  if (libraryPath) return candidatesAt(libraryPath, "libraryPath", backend);
  const variable = FOLDER_VARIABLES.find((name) => process.env[name] !== undefined);
  if (!variable) return undefined;
  const folder = process.env[variable] as string;
  if (!path().isAbsolute(folder)) throw invalid(`${variable} must be an absolute path, got "${folder}"`);
  return candidatesAt(folder, variable, backend);
}

function versionOfPackage(folder: string): string {
  try {
    return String(JSON.parse(fs().readFileSync(path().join(folder, "package.json"), "utf8")).version ?? "0");
  } catch {
    return "0";
  }
}

interface InstalledPackage {
  readonly folder: string;
  readonly version: string;
}

/** One farther up is hidden from an import too, and may be another user's. */
function nearestPackage(backend: Backend, start: string): InstalledPackage[] {
  for (const above of codeFoldersFrom(start)) {
    const inModules = (name: string) => path().join(above, "node_modules", name);
    const inside = backend.installedFolders?.().find((each) => fs().existsSync(inModules(each)));
    if (!inside) continue;
    const name = /^(@[^/]+\/)?[^/]*/.exec(inside)?.[0] as string;
    return [{ folder: inModules(inside), version: versionOfPackage(inModules(name)) }];
  }
  return [];
}

/** Packages are looked for as an import would be: upwards from Tenon, then from the program. */
function installedPackages(backend: Backend): InstalledPackage[] {
  const { dirname, isAbsolute } = path();
  const program = process.argv[1];
  const starts = program && isAbsolute(program) ? [dirname(codeFile()), dirname(program)] : [dirname(codeFile())];
  const found = starts.flatMap((start) => nearestPackage(backend, start));
  return found.filter(({ folder }, at) => folder !== found[at - 1]?.folder);
}

export function cachedCandidates(backend: Backend): Candidate[] {
  if (!backend.recipes) return [];
  const origin = "Tenon's cache";
  try {
    const cache = backendsCache();
    return candidatesAt(cache, origin, backend).map((place) =>
      place.path === cache ? { ...place, problem: "not found" } : place,
    );
  } catch (error) {
    // With no place for a cache, the system's library can still be used.
    if (codeOf(error) !== "SHIM_UNAVAILABLE") throw error;
    return [{ origin, path: "backends", problem: messageOf(error) }];
  }
}

/** The loader needs a library's exact name, and boards often have only one with a version in it. */
function systemFolders(backend: Backend): string[] {
  const ofVendor = backend.sdkFolders?.() ?? [];
  // On Windows, any user can make a folder such as "/usr/lib".
  if (isWindows) return ofVendor.filter((folder) => /^([a-z]:[/\\]|\\\\)/i.test(folder));
  const triple = `${process.arch === "arm64" ? "aarch64" : "x86_64"}-linux-gnu`;
  const usual = ["/usr/local/lib", `/usr/local/lib/${triple}`, `/usr/lib/${triple}`, "/usr/lib64", "/usr/lib"];
  const listedIn = (variable: string) => process.env[variable]?.split(":") ?? [];
  const onMacOs = [...listedIn("DYLD_LIBRARY_PATH"), "/opt/homebrew/lib", "/usr/local/lib"];
  const folders = [...listedIn("LD_LIBRARY_PATH"), ...(process.platform === "darwin" ? onMacOs : usual)];
  return [...new Set([...ofVendor, ...folders])].filter((folder) => path().isAbsolute(folder));
}

function* candidatesOnMachine(backend: Backend): Generator<Candidate> {
  yield* cachedCandidates(backend);
  const origin = "the system";
  // On Windows the shim searches the PATH, without Windows' own folders, which have an old ONNX Runtime.
  if (process.platform !== "darwin")
    yield* backend.libraries.filter((name) => /\.dll$/i.test(name) === isWindows).map((path) => ({ origin, path }));
  // Given a bare name, macOS would search the working directory. Its own libraries load from here, but are not files.
  else
    yield* backend.libraries
      .filter((name) => /^[^/]+\.dylib$/.test(name))
      .map((name) => ({ origin, path: `/usr/lib/${name}` }));
  for (const folder of systemFolders(backend))
    yield* candidatesAt(folder, origin, backend).filter((found) => found.path !== folder);
}

/** The name of a library's install or of its file may tell its version. */
function isNewer({ path: library }: Candidate, version: string): boolean {
  const own = [library, path().dirname(library)]
    .map((place) => /\d+\.\d+\.\d+/.exec(path().basename(place))?.[0])
    .find(Boolean);
  return own !== undefined && byVersion(own, version) < 0;
}

/** A package may be there for another's sake, so it gives way to a newer library, and to one installed for a GPU. */
function* candidatesWithPackages(backend: Backend): Generator<Candidate> {
  const packages = installedPackages(backend);
  if (packages.length === 0) return yield* candidatesOnMachine(backend);
  const librariesOf = ({ folder }: { folder: string }) => candidatesAt(folder, "an installed package", backend);
  const [nearest] = librariesOf(packages[0]);
  packages.sort((a, b) => byVersion(a.version, b.version));
  const others = [...candidatesOnMachine(backend)];
  const better = others.filter(
    (other) => !other.problem && (isGpuInstall(other.path) || isNewer(other, packages[0].version)),
  );
  // Linux would link the package's own addon to whichever library of that name came first, and it takes no other.
  const loadFirst = process.platform === "linux" && !nearest.problem ? nearest.path : undefined;
  for (const candidate of new Set([...better, ...packages.flatMap(librariesOf), ...others]))
    yield candidate.path === loadFirst ? candidate : { ...candidate, loadFirst };
}

export function* usualCandidates(backend: Backend): Generator<Candidate> {
  yield* candidatesAt(path().join(nativeFolder(), "backends", platformName()), "Tenon's own folder", backend);
  yield* candidatesWithPackages(backend);
}

/** The folders in `parent` whose names match, with the highest version first, each with `inside` added. */
export function foldersIn(parent: string, pattern: RegExp, inside: string): string[] {
  try {
    const names = fs()
      .readdirSync(parent)
      .filter((name) => pattern.test(name));
    return names.sort(byVersion).map((name) => path().join(parent, name, inside));
  } catch {
    return [];
  }
}
