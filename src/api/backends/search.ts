// Where a vendor's library may be, in the order to try. Never the working directory.
import { fs, path } from "../../base/builtins.ts";
import { codeOf, invalid, messageOf } from "../../base/error.ts";
import { ancestorsOf, cacheFolder, packageFolder, platformName } from "../../base/places.ts";
import type { BackendDescriptor } from "./descriptor.ts";

const FOLDER_VARIABLES = ["TENON_BACKEND_LIBRARY_DIR", "AIDLITE_BACKEND_LIBRARY_DIR"];

export interface Candidate {
  /** Why this place is searched. */
  readonly origin: string;
  /** A file, or a bare name for the system's loader. With a problem, it may be a folder. */
  readonly path: string;
  /** Set if it is not worth opening. */
  readonly problem?: string;
}

export function installFolder({ name, package: pinned }: BackendDescriptor): string {
  return path().join(cacheFolder(), "backends", `${name}-${pinned?.version}-${platformName()}`);
}

/** The system's loader crashes on an ELF file that was cut short. Its section table comes last. */
function findDamage(file: string): string | undefined {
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

/** A library, or the libraries in a folder with the highest version first. */
function candidatesAt(place: string, origin: string, backend: BackendDescriptor): Candidate[] {
  try {
    const status = fs().statSync(place);
    if (!status.isDirectory())
      return [{ origin, path: place, problem: status.isFile() ? findDamage(place) : "not a file" }];
    const versionOf = (name: string) => name.replace(/\d+/g, (digits) => digits.padStart(8, "0"));
    const names = fs()
      .readdirSync(place)
      .filter((name) => backend.libraryPattern.test(name))
      .sort((a, b) => (versionOf(a) < versionOf(b) ? 1 : -1));
    if (names.length === 0) return [{ origin, path: place, problem: `the folder has no ${backend.title} library` }];
    return names.flatMap((name) => candidatesAt(path().join(place, name), origin, backend));
  } catch (error) {
    return [{ origin, path: place, problem: problemOf(error) }];
  }
}

/** The one place that the caller or the environment allows, if there is one. */
export function exclusiveCandidates(
  backend: BackendDescriptor,
  libraryPath: string | undefined,
): Candidate[] | undefined {
  if (libraryPath) return candidatesAt(libraryPath, "libraryPath", backend);
  const variable = FOLDER_VARIABLES.find((name) => process.env[name] !== undefined);
  if (!variable) return undefined;
  const folder = process.env[variable] as string;
  if (!path().isAbsolute(folder)) throw invalid(`${variable} must be an absolute path, got "${folder}"`);
  return candidatesAt(folder, variable, backend);
}

/** Packages are looked for as an import would be: upwards from Tenon, then from the program. */
function installedPackages(backend: BackendDescriptor): string[] {
  const { dirname, isAbsolute, join } = path();
  const program = process.argv[1];
  const starts = program && isAbsolute(program) ? [packageFolder(), dirname(program)] : [packageFolder()];
  return [...new Set(starts.flatMap(ancestorsOf))]
    .flatMap((folder) => backend.installedFolders().map((inside) => join(folder, "node_modules", inside)))
    .filter((folder) => fs().existsSync(folder));
}

export function cachedCandidates(backend: BackendDescriptor): Candidate[] {
  return backend.package ? candidatesAt(installFolder(backend), "Tenon's cache", backend) : [];
}

export function* usualCandidates(backend: BackendDescriptor): Generator<Candidate> {
  yield* candidatesAt(path().join(packageFolder(), "backends", platformName()), "Tenon's own folder", backend);
  for (const folder of installedPackages(backend)) yield* candidatesAt(folder, "an installed package", backend);
  yield* cachedCandidates(backend);
  const origin = "the system";
  // Given a bare name, macOS would search the working directory.
  if (process.platform !== "darwin") yield* backend.systemNames.map((name) => ({ origin, path: name }));
  else for (const folder of ["/opt/homebrew/lib", "/usr/local/lib"]) yield* candidatesAt(folder, origin, backend);
}
