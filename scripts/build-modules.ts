// Adds the modules to a package. One that is left out is compiled when it is first needed.
import { allBackends } from "../src/api/backends/registry.ts";
import { runTask } from "../src/base/task.ts";
import { compilePrebuilt, NNRT_DELEGATE } from "../src/ffi/compile.ts";

const names = [...allBackends().flatMap(({ name, module }) => (module === true ? [name] : [])), NNRT_DELEGATE];
await Promise.all(
  names.map((name) =>
    runTask(compilePrebuilt(name)).catch(({ message }) =>
      console.error(`The module for ${name} is left out: ${message}`),
    ),
  ),
);
