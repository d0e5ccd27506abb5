import { resolve } from "node:path";
import { makeBundle } from "../api/backends/bundle.ts";
import { runTask } from "../base/task.ts";
import type { Command } from "./command.ts";
import { backendOperand, PROGRESS, platformFlag } from "./install.ts";
import { interruptibly } from "./interrupt.ts";
import { FORCE_FLAG } from "./saving.ts";

export const bundle: Command = {
  summary: "Gather the native files for a bundled or compiled program into tenon-native/",
  operands: ["BACKEND…"],
  flags: {
    platform: { value: "NAME", help: "for another machine, such as linux-arm64" },
    to: { value: "DIR", help: "where to put that folder; here by default" },
    force: FORCE_FLAG,
  },
  async run(operands, flags) {
    const backends = [...new Set(operands)].map(backendOperand);
    const options = {
      ...PROGRESS,
      platform: platformFlag(flags),
      parent: resolve((flags.to as string) ?? ""),
      force: flags.force === true,
    };
    const folder = await interruptibly((signal) => runTask(makeBundle(backends, { ...options, signal })));
    return {
      text: `Made ${folder}, for ${options.platform}. Put it beside your bundle, or in your executable`,
      json: { folder, platform: options.platform },
    };
  },
};
