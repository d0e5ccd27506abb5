// Where and when `npm test` runs each file. A pattern is a path within test/, without ".test.ts".

/**
 * These run on one host, and every other file on Bun, Deno and Node. A file belongs here only if what it tests is plain
 * TypeScript or native code. It does not if it tests something that a host provides: FFI, memory and detaching, the
 * wake-up and the event loop, Workers, exit, listeners, fetch, child processes, permissions or loading code on demand.
 */
export const ON_ONE_HOST = [
  // conformance/conformance runs every backend on every host.
  "api/backends/*/*",
  "conformance/{cases,random-graphs,remote,resnet,zoo}",
  "api/backends/{loader-problem,planning}",
  "api/factory/*",
  "api/graph/config",
  "api/image/{aipp,config,defaults}",
  "api/interpreter/{config,messages,signature,threads,tuning}",
  "api/manager/model-based",
  "api/model/metadata/{calibration,hugging-face,openvino,tflite,ultralytics}",
  "api/testing/{arbitraries,checks}",
  "api/text/{sampler,smollm}",
  "api/labels/labels",
  "api/vision/{layouts,scores,yolo}",
  "base/{queue,text-proto}",
  // cli/cli runs the command itself on every host.
  "cli/{by-name,classify,compare,detect,label-classify,verify}",
  "docs/troubleshooting",
  // examples/examples runs the other examples on every host.
  "examples/ocr",
  // It starts its own Node.
  "ffi/node",
  // Only Bun, which is the first host, has --hot.
  "ffi/reload",
  "fuzz/{parsers,walkers}",
  "imports",
  "shim/core/cgroup",
  "server/tidying",
  "shim/delegate/*",
  "shim/remote/{macos,protocol}",
  "types/*",
];

/** The quick run also keeps these to one host. On three they would take half of its time. */
export const ON_ONE_HOST_IF_QUICK = [
  "api/backends/libraries",
  "api/image/run",
  "api/install/*",
  "api/interpreter/{lifecycle,spikes,thread-limit}",
  "api/manager/{files,memory,remote,sequences}",
  "api/model/{encryption,hub}",
  "api/testing/leaks",
  "cli/{cli,crashes,saving}",
  "conformance/*",
  "docs/*",
  "examples/*",
  "ffi/shim",
  "fuzz/*",
  "safety/{command-secrets,limits}",
  "server/{chaos,command,stalls}",
  "shim/remote/{chaos,remote,service}",
];

/**
 * Any run but the quick one also runs these on Node 26, with only ONNX Runtime. That host differs from Node 24 in its
 * FFI, so a file belongs here if it passes a new kind of argument or memory to the shim, or ends a thread that uses it.
 */
export const ON_NODE_26 = [
  "api/image/run",
  "api/interpreter/{fed-back-state,invoke,lifecycle,run,scheduling,values}",
  "api/model/encryption",
  "api/onnxruntime/{lazy,onnxruntime}",
  "api/tensor/tensor",
  "api/testing/leaks",
  "conformance/conformance",
  "ffi/{exit,shim,workers}",
  "safety/hostile",
  "shim/kernels/tensor",
  "shim/remote/remote",
];

/** The quick run leaves these out for their time, though they need only ONNX Runtime. */
export const NOT_QUICK = ["fuzz/walkers"];

/** These are the longest. They start first, so that no runner is left working alone at the end. */
export const START_FIRST = ["conformance/*", "fuzz/*", "ffi/exit", "shim/remote/*"];
