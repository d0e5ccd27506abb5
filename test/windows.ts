// What is skipped on Windows, by the reason. So is every test of a backend that Windows lacks.

/** A pattern is a path within test/, without ".test.ts". */
export const FILES_NOT_ON_WINDOWS: Readonly<Record<string, readonly string[]>> = {
  "Windows has no services": [
    "api/interpreter/isolation",
    "api/manager/remote",
    "cli/crashes",
    "conformance/remote",
    "shim/remote/*",
  ],
  "Windows has no NNRt delegate": ["shim/delegate/*"],
  "it is about Linux": ["api/interpreter/thread-limit", "shim/core/cgroup"],
};

/** Each is a part of a test's name. */
export const TESTS_NOT_ON_WINDOWS: Readonly<Record<string, readonly string[]>> = {
  "Windows has no signals": ["Ctrl+C ends a process quietly"],
};

/** Under Wine, ONNX Runtime finds no display. It says so, and goes on. */
export const withoutWineNoise = (stderr: string): string =>
  stderr.replace(/^Failed to create DXGI factory.*\r?\n/gm, "");
