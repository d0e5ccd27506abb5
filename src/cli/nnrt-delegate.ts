import { ownFile } from "../api/backends/bundle.ts";
import { runTask } from "../base/task.ts";
import { NNRT_DELEGATE } from "../ffi/compile.ts";
import type { Command } from "./command.ts";
import { platformFlag } from "./install.ts";

export const nnrtDelegate: Command = {
  summary: "Print the path of the NNRt delegate's library, for other TFLite programs",
  operands: [],
  flags: { platform: { value: "NAME", help: "for a device: linux-arm64-musl or linux-arm-musl on OpenHarmony" } },
  async run(_, flags) {
    const library = await runTask(ownFile(NNRT_DELEGATE, platformFlag(flags)));
    return { text: library, json: { library } };
  },
};
