// Finds QNN SDKs, their versions and their skel libraries without loading any, since a process can have only one.
import { fs, path } from "../../../base/builtins.ts";
import { byVersion, type Candidate, foldersIn } from "../search.ts";

const SDK_HOMES = ["/opt/qcom/aistack/qairt", "/opt/qcom/aistack/qnn", "/opt/qairt"];
/** Where the DSP's loader looks when ADSP_LIBRARY_PATH is not set. */
const USUAL_SKEL_FOLDERS = ["/usr/lib/rfsa/adsp", "/usr/lib/dsp", "/vendor/lib/rfsa/adsp", "/dsp"];

export function sdkFolders(): string[] {
  const roots = [
    process.env.QAIRT_SDK_ROOT,
    process.env.QNN_SDK_ROOT,
    ...SDK_HOMES.flatMap((home) => foldersIn(home, /^v?\d/, "")),
  ];
  const target = process.arch === "arm64" ? /^aarch64-(oe-linux|ubuntu)/ : /^x86_64-linux/;
  return roots.flatMap((root) => (root ? foldersIn(path().join(root, "lib"), target, "") : []));
}

const versions = new Map<string, string>();

/** Each device's library holds its build id, such as v2.51.0.260929181845. The HTP's can be by far the largest. */
function versionAt(folder: string): string {
  if (!versions.has(folder)) {
    const file = ["Cpu", "Gpu", "Htp"]
      .map((device) => path().join(folder, `libQnn${device}.so`))
      .find((library) => fs().existsSync(library));
    versions.set(folder, (file && /v(2\.\d+\.\d+\.\d{6,})/.exec(fs().readFileSync(file, "latin1"))?.[1]) || "");
  }
  return versions.get(folder) as string;
}

/** `wanted` is the start of an SDK's version, or of the package's that `tenon install` took it from. */
function isVersion(folder: string, wanted: string): boolean {
  const packaged = /^qnn-([\d.]+)-/.exec(path().basename(folder))?.[1];
  return [versionAt(folder), packaged].some((version) => `${version}.`.startsWith(`${wanted}.`));
}

/** The highest version first, wherever it is, or only the one that is wanted. */
export function arrangeSdks(candidates: Iterable<Candidate>, wanted: string | undefined): Candidate[] {
  const all = [...candidates];
  const found = all.filter(({ path: file, problem }) => !problem && file.includes("/"));
  const folderOf = (candidate: Candidate) => path().dirname(candidate.path);
  const ranked = found.toSorted((a, b) => byVersion(versionAt(folderOf(a)), versionAt(folderOf(b))));
  // The loader's own find has no known version until it is loaded.
  const others = all.filter((candidate) => !found.includes(candidate) && (candidate.problem || !wanted));
  const checked = ranked.map((candidate) =>
    !wanted || isVersion(folderOf(candidate), wanted)
      ? candidate
      : { ...candidate, problem: `it is version ${versionAt(folderOf(candidate)) || "unknown"}, not ${wanted}` },
  );
  return [...checked, ...others];
}

function hasSkel(folder: string): boolean {
  return foldersIn(folder, /^libQnnHtp.*Skel\.so$/, "").length > 0;
}

/** The DSP runs a skel library that must be from the same SDK, so the SDK's own go before any that are listed. */
export function skelEnvironment(library: string): Record<string, string> {
  if (!library.includes("/")) return {};
  const folder = path().dirname(library);
  const own = [folder, ...foldersIn(path().dirname(folder), /^hexagon-v\d+$/, "unsigned")].filter(hasSkel);
  if (own.length === 0) return {};
  const others = process.env.ADSP_LIBRARY_PATH?.split(";") ?? USUAL_SKEL_FOLDERS;
  return { ADSP_LIBRARY_PATH: [...new Set([...own, ...others])].filter(Boolean).join(";") };
}
