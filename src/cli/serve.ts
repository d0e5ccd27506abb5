import { lookup } from "node:dns/promises";
import type { Config } from "../api/interpreter/config.ts";
import { ModelManager } from "../api/manager/manager.ts";
import { timers } from "../base/builtins.ts";
import { LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, messageOf } from "../base/error.ts";
import { writeLog } from "../base/log.ts";
import { writeToStderr } from "../base/stderr.ts";
import { STOP_SIGNALS } from "../base/system.ts";
import { readSettings } from "../server/options.ts";
import { type Command, countFlag, type FlagValues, print, table, UsageError } from "./command.ts";
import { guarded } from "./model.ts";
import { handlerOptionsOf, managerConfigOf, modelsOf, SERVE_FLAGS } from "./serve-flags.ts";

const USUAL_PORT = 8000;
const USUAL_DRAIN_TIMEOUT = 30_000;
const LAST_WORDS_MS = 500;

async function addressOf(flags: FlagValues): Promise<string> {
  const hostname = ((flags.host as string | undefined) ?? "127.0.0.1").replace(/^\[(.*)]$/, "$1");
  if (hostname === "") throw new UsageError("--host cannot be empty; 0.0.0.0 is every interface");
  const { address } = await lookup(hostname).catch((error) => {
    throw invalid(`Cannot find the address of "${hostname}": ${messageOf(error)}`);
  });
  return address;
}

function announce(manager: ModelManager, url: string, asJson: boolean): Promise<void> {
  const models = manager.names.map((name) => ({
    name,
    url: `${url}/v2/models/${encodeURIComponent(name)}`,
    placement: manager.describe(name).placement,
  }));
  const rows = models.map(({ url, placement: { backend, version, accelerator } }) => [
    url,
    `${backend} ${version} on the ${accelerator}`,
  ]);
  return print(asJson ? JSON.stringify({ url, models }) : `Listening on ${url}\n${table(rows, "  ")}`);
}

function abandon(reason: string): never {
  writeToStderr(`tenon: ${reason}, so the requests that are left get no answer\n`);
  process.exit(1);
}

/** One Ctrl-C can arrive twice: from the terminal, and again from a launcher such as bunx. */
const SIGNAL_ECHO_MS = 500;

/** Resolves at the first signal. A second ends the process. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const onSignal = (): void => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > SIGNAL_ECHO_MS) abandon("A second signal came");
      resolve();
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  });
}

export const serve: Command = {
  summary: "Serve models over HTTP, by the Open Inference Protocol",
  operands: [],
  flags: SERVE_FLAGS,
  async run(_, flags) {
    const port = countFlag(flags, "port", 65535) ?? USUAL_PORT;
    const delay = countFlag(flags, "drain-delay", LONGEST_TIMEOUT >> 1) ?? 0;
    const patience = countFlag(flags, "drain-timeout", LONGEST_TIMEOUT >> 1) ?? USUAL_DRAIN_TIMEOUT;
    const [models, config, address] = [modelsOf(flags), managerConfigOf(flags), await addressOf(flags)];
    const isLoopback = /^((::ffff:)?127\.|::1$)/.test(address);
    const settings = readSettings(handlerOptionsOf(flags, isLoopback));
    // The other commands should not pay for loading these.
    const [{ Server }, { listen }, { tidyAfterSpikes }] = await Promise.all([
      import("../server/handler.ts"),
      import("../server/listen.ts"),
      import("../server/tidying.ts"),
    ]);

    const manager = await ModelManager.open(models, await guarded(config as Config, "remote"));
    try {
      const handler = new Server(manager, settings);
      const server = await listen(handler, address, port, settings.stallTimeout);
      tidyAfterSpikes(() => handler.takePeakBytes());
      const stopped = stopSignal();
      const url = `http://${address.includes(":") ? `[${address}]` : address}:${server.port}`;
      if (!isLoopback && !settings.token)
        writeLog("warning", `Anyone who can reach ${url} can run the models; set TENON_TOKEN or --token-file`);
      await announce(manager, url, Boolean(flags.json)).catch((error) => writeLog("warning", messageOf(error)));
      await stopped;
      const deadline = setTimeout(() => abandon(`Draining took over ${patience} ms`), delay + patience);
      await handler.drain({ delay });
      await server.stop();
      clearTimeout(deadline);
    } finally {
      await manager.close();
    }
    // On Deno, a connection whose client has stalled cannot be closed, and would keep the process alive.
    timers()
      .setTimeout(() => process.exit(), LAST_WORDS_MS)
      .unref();
    return { text: "Stopped", json: { stopped: true } };
  },
};
