// Adds the C++ modules and the delegate to a package. One that is left out is compiled when it is first needed.
import { packageFolder } from "../src/base/places.ts";
import { NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { addPrebuilt, CXX_MODULES } from "./prebuilt.ts";

await Promise.all(
  [...CXX_MODULES, NNRT_DELEGATE].map((name) =>
    addPrebuilt(packageFolder(), [name]).catch(({ message }) =>
      console.error(`The module for ${name} is left out: ${message}`),
    ),
  ),
);
