import { checkSocket } from "../api/interpreter/native/sessions.ts";
import { messageOf } from "../base/error.ts";
import { writeLog } from "../base/log.ts";
import { becomeService } from "../ffi/shared-service.ts";
import { type Command, numberFlag, print, printable, UsageError } from "./command.ts";

const DEFAULT_SLOTS = 32;
const MOST_SLOTS = 1024;

export const service: Command = {
  summary: 'Run other programs\' models, for their implementation: "remote"',
  operands: [],
  flags: {
    socket: { value: "PATH", help: "where to listen; by default tenon.sock in XDG_RUNTIME_DIR" },
    slots: { value: "N", help: `how many models it holds at once; ${DEFAULT_SLOTS} by default` },
    stepwise: { help: "do not offer FUSED_RUN, so that each input and output takes a request" },
  },
  async run(_, flags) {
    const socket = checkSocket(flags.socket ?? true, "--socket");
    const slots = numberFlag(flags, "slots", "whole") ?? DEFAULT_SLOTS;
    if (slots > MOST_SLOTS) throw new UsageError(`--slots is at most ${MOST_SLOTS}, got ${slots}`);
    const { pid } = process;
    const text = `Listening at ${printable(socket)}, as process ${pid}, with ${slots} slot${slots > 1 ? "s" : ""}`;
    return becomeService({ socket, slots, fusesRuns: !flags.stepwise }, () =>
      print(flags.json ? JSON.stringify({ socket, pid, slots }) : text).catch((error) =>
        writeLog("warning", messageOf(error)),
      ),
    );
  },
};
