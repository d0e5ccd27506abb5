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
  "it is about Linux": [
    "api/backends/onnx/{finding,gpu,plugin,providers}",
    "api/backends/tflite/{edge-tpu,npu}",
    "api/interpreter/thread-limit",
    "shim/core/cgroup",
  ],
  "its backend wraps the libm.so of other systems": ["api/backends/external", "shim/core/modules"],
};

/** Each is a part of a test's name. */
export const TESTS_NOT_ON_WINDOWS: Readonly<Record<string, readonly string[]>> = {
  "Windows has no services": [
    "a remote ",
    "remote: ",
    "a process of its own writes",
    "here and in a service",
    "here, remotely and in a manager",
    "in a private service",
    "local and remote agree",
    "local, remote or managed",
    "the models in services",
    "it outlives a vendor's crash",
    "whose process is killed",
  ],
  "Windows has no signals": [
    "Ctrl+C ends a process quietly",
    "SIGTERM",
    "a client that disconnects cancels its request",
    "a drain that takes too long",
    "stopping does not wait",
    "stopping waits",
    "tenon serve prints no secret",
  ],
  "Windows gives links only to some users": [
    "may be linked as in Hugging Face's cache",
    "keep what they read, by whatever name",
    "through a link and with the same mode",
  ],
  "its backend is not on Windows": ["keep a library that the user has added or changed"],
  "Windows has DirectML": ["a provider that cannot start gives way to the next"],
  "it needs the programs of Linux": ["on one allowed core", "a write that fails leaves the old file whole"],
};

/** Under Wine, ONNX Runtime finds no display. It says so, and goes on. */
export const withoutWineNoise = (stderr: string): string =>
  stderr.replace(/^Failed to create DXGI factory.*\r?\n/gm, "");
