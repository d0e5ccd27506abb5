// Finds QNN's and SNPE's SDKs, their versions and their skel libraries without loading any, since a process can have
// only one of each.
import { fs, path } from "../../base/builtins.ts";
import { byVersion, type Candidate, foldersIn } from "./search.ts";

/** This is what differs between the two. Qualcomm's QAIRT SDK has both. */
export interface Sdk {
  /** These two are for an SDK that has only this one. */
  readonly variable: string;
  readonly home: string;
  /** These match the two halves of the DSP's code: the CPU runs a stub, and the DSP a skel. */
  readonly stub: RegExp;
  readonly skel: RegExp;
  /** What a library's version may be called, its own first. */
  versionsOf(library: string): (string | undefined)[];
}

/** Where the DSP's loader looks when ADSP_LIBRARY_PATH is not set. */
const USUAL_SKEL_FOLDERS = [
  "/usr/lib/rfsa/adsp",
  "/usr/lib/dsp",
  "/vendor/lib/rfsa/adsp",
  "/system/lib/rfsa/adsp",
  "/system/vendor/lib/rfsa/adsp",
  "/dsp",
];

const buildIds = new Map<string, string | undefined>();

/** A library holds its build id, such as v2.51.0.260929181845. SNPE reports its own without the "v". */
export function buildIdIn(library: string): string | undefined {
  if (!buildIds.has(library) && fs().existsSync(library)) {
    const text = fs().readFileSync(library, "latin1");
    buildIds.set(library, (/v(2\.\d+\.\d+\.\d{6,})/.exec(text) ?? /\b(2\.\d+\.\d+\.\d{12})/.exec(text))?.[1]);
  }
  return buildIds.get(library);
}

/** Each of QNN's devices has a library. The HTP's can be by far the largest. */
export function qnnBuildIdBeside(library: string): string | undefined {
  const files = ["Cpu", "Gpu", "Htp"].map((device) => path().join(path().dirname(library), `libQnn${device}.so`));
  const file = files.find((each) => fs().existsSync(each));
  return file && buildIdIn(file);
}

export function sdkFolders({ variable, home }: Sdk, arch: string = process.arch): string[] {
  const roots = [
    process.env.QAIRT_SDK_ROOT,
    process.env[variable],
    ...["/opt/qcom/aistack/qairt", home, "/opt/qairt"].flatMap((folder) => foldersIn(folder, /^v?\d/, "")),
  ];
  const target = arch === "arm64" ? /^aarch64-(oe-linux|ubuntu)/ : /^x86_64-linux/;
  // The newest compiler's folder has the stubs for every chip. Where the C library is too old for it, the next is tried.
  const compilerOf = (folder: string) => /gcc([\d.]+)$/.exec(folder)?.[1] ?? "";
  return roots.flatMap((root) =>
    root ? foldersIn(path().join(root, "lib"), target, "").sort((a, b) => byVersion(compilerOf(a), compilerOf(b))) : [],
  );
}

/** The highest version first, wherever it is, or only those that start with `wanted`. */
export function arrangeSdks(sdk: Sdk, candidates: Iterable<Candidate>, wanted: string | undefined): Candidate[] {
  const all = [...candidates];
  const found = all.filter(({ path: file, problem }) => !problem && file.includes("/"));
  const versionOf = (candidate: Candidate) => sdk.versionsOf(candidate.path).find(Boolean) ?? "";
  const ranked = found.toSorted((a, b) => byVersion(versionOf(a), versionOf(b)));
  // The loader's own find has no known version until it is loaded.
  const others = all.filter((candidate) => !found.includes(candidate) && (candidate.problem || !wanted));
  const checked = ranked.map((candidate) =>
    !wanted || sdk.versionsOf(candidate.path).some((version) => `${version}.`.startsWith(`${wanted}.`))
      ? candidate
      : { ...candidate, problem: `it is version ${versionOf(candidate) || "unknown"}, not ${wanted}` },
  );
  return [...checked, ...others];
}

/** The folders of a library's own SDK that have skel libraries. */
export function ownSkelFolders({ skel }: Sdk, library: string): string[] {
  if (!library.includes("/")) return [];
  const folder = path().dirname(library);
  const places = [folder, ...foldersIn(path().dirname(folder), /^hexagon-v\d+$/, "unsigned")];
  return places.filter((place) => foldersIn(place, skel, "").length > 0);
}

/** The variable that the DSP's loader reads. Newer ones let the first override the second. */
function skelVariable(): string {
  return process.env.DSP_LIBRARY_PATH === undefined ? "ADSP_LIBRARY_PATH" : "DSP_LIBRARY_PATH";
}

/** Gives the folders where the DSP's loader looks, as far as this host shows them. */
export function listedSkelFolders(): string[] {
  return process.env[skelVariable()]?.split(";").filter(Boolean) ?? USUAL_SKEL_FOLDERS;
}

/** Not every host shows in `process.env` what the shim has set, and QNN must not undo SNPE's, nor SNPE QNN's. */
const added = new Map<Sdk, string[]>();

/** The DSP runs a skel library that must be from the same SDK, so the SDK's own go before any that are listed. */
export function skelEnvironment(sdk: Sdk, library: string): Record<string, string> {
  const own = ownSkelFolders(sdk, library);
  if (own.length === 0) return {};
  added.set(sdk, own);
  const value = [...new Set([...own, ...[...added.values()].flat(), ...listedSkelFolders()])].join(";");
  return { ADSP_LIBRARY_PATH: value, [skelVariable()]: value };
}
