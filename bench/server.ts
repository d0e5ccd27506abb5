// `tenon serve` against MLServer: the same small model and the same JSON request, from wrk, in turns.
import { execFile, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Host } from "../scripts/hosts.ts";
import { isPresent } from "../test/support/assets.ts";
import { fetchProtocolPeers } from "../test/support/fetch-assets.ts";
import { freePort, startMlserver, startPeer } from "../test/support/servers.ts";
import { SMALL_WIDTH, smallModel } from "./models.ts";
import { report, scratch } from "./report.ts";
import { median, pairedRatio } from "./statistics.ts";

const CONNECTIONS = 32;
const ROUNDS = 11;
const WARM_UP_SECONDS = 3;
const BODY = JSON.stringify({
  inputs: [
    {
      name: "x",
      datatype: "FP32",
      shape: [1, SMALL_WIDTH],
      data: Array.from({ length: SMALL_WIDTH }, (_, at) => Math.fround(1 + Math.sin(at))),
    },
  ],
});

interface Server extends AsyncDisposable {
  readonly url: string;
}

const inferUrl = ({ url }: Server): string => `${url}/v2/models/small/infer`;

async function requestsPerSecond(server: Server, seconds: number): Promise<number> {
  const script = join(scratch, "post.lua");
  writeFileSync(script, `wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = '${BODY}'`);
  const flags = ["-t1", `-c${CONNECTIONS}`, `-d${seconds}s`, "-s", script];
  const { stdout: text } = await promisify(execFile)("wrk", [...flags, inferUrl(server)]);
  if (/Non-2xx|Socket errors/.test(text)) throw new Error(`Some requests failed:\n${text}`);
  return Number(/Requests\/sec: +([\d.]+)/.exec(text)?.[1]);
}

async function answerOf(server: Server): Promise<number[]> {
  const init = { method: "POST", headers: { "content-type": "application/json", connection: "close" }, body: BODY };
  return ((await (await fetch(inferUrl(server), init)).json()) as { outputs: { data: number[] }[] }).outputs[0].data;
}

interface PeerSetup {
  readonly workers: number;
  readonly batch: number;
}

const startSetup = ({ workers, batch }: PeerSetup): Promise<Server> =>
  startMlserver(
    { small: { data: smallModel(), ...(batch > 1 && { max_batch_size: batch, max_batch_time: 0.002 }) } },
    { parallel_workers: workers },
  );

let fastestSetup: PeerSetup | undefined;

async function findFastestSetup(): Promise<PeerSetup> {
  const tried: [PeerSetup, number][] = [];
  for (const workers of [0, 1, 2]) {
    for (const batch of [1, CONNECTIONS / 4, CONNECTIONS]) {
      await using peer = await startSetup({ workers, batch });
      await requestsPerSecond(peer, 1);
      const rate = await requestsPerSecond(peer, 3);
      report(`  workers: ${workers}, batch: ${batch}`, `${rate.toFixed(0)} a second from MLServer`);
      tried.push([{ workers, batch }, rate]);
    }
  }
  return tried.reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

async function startOurs({ run }: Host, ...flags: string[]): Promise<Server> {
  const [model, port] = [join(scratch, "small.onnx"), await freePort()];
  writeFileSync(model, smallModel());
  const [program, ...given] = run;
  const command = [
    ...given,
    "bin/tenon.js",
    "serve",
    "--port",
    `${port}`,
    "--model",
    `small=${model}`,
    "--threads",
    "1",
  ];
  return startPeer([program, ...command, ...flags], `http://127.0.0.1:${port}/v2/health/ready`);
}

export async function server(host: Host): Promise<void> {
  if (spawnSync("wrk", ["--version"]).error) return report("server", "left out: it needs wrk on the PATH");
  if (!isPresent("protocolPeers")) fetchProtocolPeers();
  fastestSetup ??= await findFastestSetup();
  await using peer = await startSetup(fastestSetup);
  await using plain = await startOurs(host);
  await using batching = await startOurs(host, "--max-batch", `${CONNECTIONS}`);
  await using local = await startOurs(host, "--implementation", "local");
  const servers = [peer, plain, batching, local];

  const wanted = await answerOf(peer);
  const rates = servers.map((): number[] => []);
  for (const each of servers) await requestsPerSecond(each, WARM_UP_SECONDS);
  for (let round = 0; round < ROUNDS; round++) {
    for (let turn = 0; turn < servers.length; turn++) {
      const at = (round + turn) % servers.length;
      rates[at].push(await requestsPerSecond(servers[at], 1));
      const got = await answerOf(servers[at]);
      if (!wanted.every((value, index) => Math.abs(value - got[index]) < 1e-4)) throw new Error(`A server gave ${got}`);
    }
  }
  const { workers, batch } = fastestSetup;
  report("server, MLServer", `${median(rates[0]).toFixed(0)} a second, with workers: ${workers}, batch: ${batch}`);
  for (const [at, name] of ["server", "server, batching", "server, local"].entries()) {
    const ratio = pairedRatio(rates[at + 1], rates[0], 2);
    report(name, `${median(rates[at + 1]).toFixed(0)} a second, ${ratio.text} the peer's rate`, [
      "≥ 3×",
      ratio.value >= 3,
    ]);
  }
}
