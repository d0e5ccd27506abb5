// Importing this gives tensors their alignment, addresses and kernels. It opens no library yet.
import { collectGarbage } from "../../ffi/garbage.ts";
import { simdFlag } from "../../ffi/kernels.ts";
import { checkStatus, host, shim, shimIfOpen } from "../../ffi/shim.ts";
import { useNative } from "./native.ts";

useNative({ host, shim, shimIfOpen, collectGarbage, simdFlag, checkStatus });
