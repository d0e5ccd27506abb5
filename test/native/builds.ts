// The shim, its modules and this folder's programs as each sanitiser has them, and what a host needs to load them.
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { commandIn } from "../../src/base/execute.ts";
import { cacheFolder } from "../../src/base/places.ts";
import { runTaskSync } from "../../src/base/task.ts";
import { compileOnce, LAUNCHER } from "../../src/ffi/compile.ts";

export type Sanitiser = "address" | "thread";

/** What faults.c stands in for. `_Znwm` is C++'s `new`. */
const WRAPPED = [
  ...["malloc", "calloc", "realloc", "aligned_alloc", "strdup", "_Znwm", "mmap", "memfd_create", "ftruncate"],
  ...["pthread_setspecific", "pthread_cond_init", "pthread_mutex_init", "fork", "posix_spawn"],
  ...["socket", "socketpair", "accept", "pipe", "fopen", "fmemopen", "fopencookie", "open_memstream"],
];

const FLAGS: Record<Sanitiser, string[]> = {
  address: [
    "-fsanitize=address,undefined,float-cast-overflow",
    // MNN is built with no type information, so the objects that it makes would all fail this check.
    "-fno-sanitize=vptr",
    // A tail call would take its caller off the stack, by which faults.c tells allocations apart.
    "-fno-optimize-sibling-calls",
    `-Wl,${WRAPPED.map((name) => `--wrap=${name}`)}`,
    // libgcc has a __wrap_pthread_create of its own, which the linker would take.
    "-Dpthread_create=__wrap_start_thread",
  ],
  thread: ["-fsanitize=thread"],
};

const [CC, CXX] = [commandIn("CC", "cc"), commandIn("CXX", "g++")];
const flagsOf = (sanitiser: Sanitiser) => ["-g1", "-fno-omit-frame-pointer", ...FLAGS[sanitiser]];

/** Flags in these give a build its own place in the cache. */
const compilersFor = (sanitiser: Sanitiser) => ({
  CC: [...CC, ...flagsOf(sanitiser)].join(" "),
  CXX: [...CXX, ...flagsOf(sanitiser)].join(" "),
});

/** The path of the shim, or of a module. */
export function sanitised(sanitiser: Sanitiser, module?: string): string {
  Object.assign(process.env, compilersFor(sanitiser));
  try {
    return runTaskSync(compileOnce(module));
  } finally {
    Object.assign(process.env, { CC: CC.join(" "), CXX: CXX.join(" ") });
  }
}

const compile = (...args: string[]) => execFileSync(CC[0], [...CC.slice(1), ...args], { encoding: "utf8" }).trim();
const source = (name: string) => join(import.meta.dirname, name);

export interface Traits {
  readonly findsLeaks?: boolean;
  /** TSan cannot see a vendor's atomics, so it then checks only the shim's own reads and writes, and not libc's. */
  readonly hasVendor?: boolean;
}

export interface Bench {
  readonly launcher: string;
  /** Of threads.c and echo.c. */
  readonly threads: string;
  readonly echo: string;
  /** For threads.c, and for a host. Reports go to files in the folder `reports`. */
  environment(reports: string, traits: Traits): Record<string, string>;
}

/** Builds what is not in the cache into `scratch`. */
export function benchFor(sanitiser: Sanitiser, scratch: string): Bench {
  const [shim, launcher] = [sanitised(sanitiser), sanitised(sanitiser, LAUNCHER)];
  const folder = join(scratch, sanitiser);
  const [faults, echo, threads] = ["libfaults.so", "libecho.so", "threads"].map((name) => join(folder, name));
  const flags = [...flagsOf(sanitiser).filter((flag) => !flag.includes("wrap")), "-pthread"];
  mkdirSync(folder);
  compile(...flags, "-shared", "-fPIC", source("echo.c"), "-o", echo);
  compile(...flags, source("threads.c"), shim, echo, "-Wl,--allow-shlib-undefined", "-o", threads);
  // The sanitisers must find libstdc++ as they start, or a vendor's first exception stops them.
  const preloaded = [compile(`-print-file-name=lib${sanitiser[0]}san.so`), "libstdc++.so.6"];
  if (sanitiser === "address") {
    compile(
      "-O1",
      "-fexceptions",
      "-shared",
      "-fPIC",
      source("faults.c"),
      source("signal-stack.c"),
      "-lstdc++",
      "-o",
      faults,
    );
    preloaded.push(faults);
  }
  // The boards' doubles are built into the temporary folder, under a hash, and take long.
  const doubles = join(cacheFolder(), "test-assets", "sanitised-doubles");
  mkdirSync(doubles, { recursive: true });
  symlinkSync(doubles, join(folder, "tenon-doubles"));

  function environment(reports: string, { findsLeaks = false, hasVendor = false }: Traits) {
    // Hosts and tests have their own uses for these signals.
    const common = `log_path=${reports}/report:handle_segv=0:handle_sigbus=0:allocator_may_return_null=1`;
    return {
      ...compilersFor(sanitiser),
      TMPDIR: folder,
      LD_PRELOAD: preloaded.join(" "),
      // LSan crashes on what it guesses about thread-local storage. It still searches that, as the loader's memory.
      ASAN_OPTIONS: `${common}:detect_leaks=${Number(findsLeaks)}:leak_check_at_exit=0:intercept_tls_get_addr=0`,
      LSAN_OPTIONS: `suppressions=${source("leaks.supp")}:print_suppressions=0`,
      UBSAN_OPTIONS: `${common}:print_stacktrace=1:halt_on_error=1`,
      TSAN_OPTIONS: `${common}:atexit_sleep_ms=0:ignore_noninstrumented_modules=${Number(hasVendor)}`,
      // Otherwise OpenVINO's TBB opens libraries in a way that the sanitisers refuse.
      TBB_ENABLE_SANITIZERS: "1",
      TENON_TEST_FAULTS_LIBRARY: faults,
    };
  }
  return { launcher, threads, echo, environment };
}
