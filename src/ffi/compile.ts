// Finds the shim: prebuilt in a package, or compiled from a checkout's sources into the cache.
import { childProcess, crypto, fs, path } from "../base/builtins.ts";
import { codeOf, messageOf, TenonError } from "../base/error.ts";
import { cacheFolder, packageFolder, platformName } from "../base/places.ts";

function fileName(): string {
  return process.platform === "darwin" ? "libtenon.dylib" : "libtenon.so";
}

export function prebuiltPath(): string {
  return path().join(packageFolder(), "prebuilt", platformName(), fileName());
}

/** A checkout's sources may be newer than what was last packed from it. */
export function isCheckout(): boolean {
  return fs().existsSync(path().join(packageFolder(), "tsup.config.ts"));
}

function sourcesIn(folder: string): string[] {
  return fs()
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const file = path().join(folder, entry.name);
      return entry.isDirectory() ? sourcesIn(file) : /^[^.].*\.(c|h|def)$/.test(entry.name) ? [file] : [];
    })
    .sort();
}

function compilerCommand(): string[] {
  const flags = ["-std=c11", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-pthread"];
  return [...(process.env.CC?.trim() || "cc").split(/\s+/), ...flags];
}

/** Compiles the shim to `output`, which appears whole or not at all. */
export function compileShim(output: string): void {
  const [compiler, ...flags] = compilerCommand();
  const sources = sourcesIn(path().join(packageFolder(), "shim")).filter((file) => file.endsWith(".c"));
  // The shim's threads and exit handlers outlive any host's handle to it.
  const linking = process.platform === "darwin" ? [] : ["-Wl,-z,nodelete", "-ldl"];
  fs().mkdirSync(path().dirname(output), { recursive: true });
  const scratch = fs().mkdtempSync(`${output}.building-`);
  try {
    const built = path().join(scratch, fileName());
    const args = [...flags, ...sources, "-o", built, ...linking];
    const result = childProcess().spawnSync(compiler, args, { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
    if (codeOf(result.error) === "ENOENT") {
      throw new Error(`there is no C compiler "${compiler}". Install one, or name it in CC`);
    }
    if (result.status !== 0) throw new Error(`${compiler} failed:\n${result.error?.message ?? result.stderr}`);
    fs().renameSync(built, output);
  } finally {
    fs().rmSync(scratch, { recursive: true, force: true });
  }
}

/** Processes that start together each compile a copy; the first rename wins and the rest replace it with the same. */
export function compiledPath(): string {
  const folder = path().join(packageFolder(), "shim");
  const hash = crypto().createHash("sha256").update(compilerCommand().slice(1).join(" "));
  for (const file of sourcesIn(folder)) hash.update(`\0${file.slice(folder.length)}\0`).update(fs().readFileSync(file));
  const output = path().join(cacheFolder(), "shim", `${platformName()}-${hash.digest("hex").slice(0, 16)}`, fileName());
  try {
    if (!fs().existsSync(output)) compileShim(output);
  } catch (error) {
    throw new TenonError("SHIM_UNAVAILABLE", `Cannot build Tenon's shim into ${output}: ${messageOf(error)}`, {
      cause: error,
    });
  }
  return output;
}
