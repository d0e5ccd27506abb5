// The part of the benchmark for Windows' hosts, under Wine: ResNet-18 on ONNX Runtime, against a C loop there.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Host, root } from "../scripts/hosts.ts";
import { copyForWindows, windowsHost, windowsOnnxRuntime } from "../scripts/windows-copy.ts";
import { runUnderWine, windowsPath } from "../scripts/wine-run.ts";
import { zigTarget } from "../scripts/zig.ts";
import { resnet18 } from "../src/cli/samples/resnet18.ts";
import { reportOverLoop } from "./backends.ts";
import type { BackendJob } from "./measure-backend.ts";
import { report, roundsOr, scratch } from "./report.ts";

const COPY = join(scratch, "windows");
const LOOP = join(COPY, "loop.dll");

async function prepare(): Promise<void> {
  const built = existsSync(join(root, "dist")) ? ["dist"] : [];
  await copyForWindows(COPY, ["bench", ...built]);
  const [zig, ...flags] = zigTarget("win32-x64").compilers.C;
  execFileSync(zig, [...flags, "-O2", "-shared", join(root, "bench/loops/onnx.c"), "-o", LOOP]);
}

export async function wine({ name }: Host): Promise<void> {
  if (name === "node26") return report("Wine", "SKIPPED: it has no Node 26");
  if (!existsSync(LOOP)) await prepare();
  const job: BackendJob = {
    backend: "onnx",
    model: windowsPath(await resnet18()),
    loop: windowsPath(LOOP),
    rounds: roundsOr(150),
    calls: 1,
  };
  const { status, stdout, stderr } = await runUnderWine(
    [...windowsHost(name), "bench/measure-backend.ts", JSON.stringify(job)],
    { cwd: COPY, env: { TENON_BACKEND_LIBRARY_DIR: windowsPath(dirname(windowsOnnxRuntime())) } },
  );
  if (status !== 0) throw new Error(`${name} ended with ${status} under Wine:\n${stdout}${stderr}`);
  reportOverLoop("Wine", JSON.parse(stdout), 1.05);
}
