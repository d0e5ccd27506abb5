// Files from Hugging Face, kept in Tenon's cache.
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { downloadFile } from "@huggingface/hub";
import { cacheFolder } from "../../src/base/places.ts";
import { withoutUrlSecrets } from "../../src/base/secrets.ts";

const BAR_WIDTH = 24;

/** The path of a cached file. `make` writes it the first time, and it appears whole or not at all. */
export async function cached(name: string, make: (path: string) => Promise<void>): Promise<string> {
  const path = join(cacheFolder(), "models", name);
  if (existsSync(path)) return path;
  const partial = `${path}.${process.pid}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await make(partial);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
  return path;
}

/** Redraws one line on a terminal, and elsewhere prints one for each quarter of a large file. */
async function* withProgress(
  pieces: AsyncIterable<Uint8Array>,
  label: string,
  size: number,
): AsyncGenerator<Uint8Array> {
  const steps = process.stderr.isTTY ? 100 : size > 1e7 ? 4 : 1;
  let done = 0;
  let shown = 0;
  for await (const piece of pieces) {
    yield piece;
    done += piece.length;
    const step = Math.floor((steps * done) / size);
    if (step === shown) continue;
    shown = step;
    const bar = "█".repeat(Math.floor((BAR_WIDTH * done) / size)).padEnd(BAR_WIDTH, "░");
    const end = process.stderr.isTTY && done < size ? "\r" : "\n";
    process.stderr.write(`${bar} ${(done / 1e6).toFixed(1)} of ${(size / 1e6).toFixed(1)} MB  ${label}${end}`);
  }
  if (done !== size) throw new Error(`it ended after ${done} of ${size} bytes`);
}

/** The client asks for a file's size and tag with a ranged request, to which some mirrors give no tag. */
async function describeByHead(url: string): Promise<{ url: string; size: number; etag: string }> {
  const { ok, status, headers } = await fetch(url, { method: "HEAD", headers: { "accept-encoding": "identity" } });
  if (!ok) throw new Error(`the server answered ${status}`);
  return { url, size: Number(headers.get("content-length")), etag: headers.get("etag") ?? "" };
}

export function hubFile(repo: string, path: string): Promise<string> {
  const hubUrl = (process.env.HF_ENDPOINT ?? "https://huggingface.co").replace(/\/$/, "");
  return cached(join(repo, path), async (target) => {
    try {
      const request = { repo, path, hubUrl, xet: false };
      const blob = await downloadFile(request).catch(async () =>
        downloadFile({ ...request, downloadInfo: await describeByHead(`${hubUrl}/${repo}/resolve/main/${path}`) }),
      );
      if (!blob) throw new Error("there is no such file");
      await pipeline(withProgress(blob.stream(), `${repo}/${path}`, blob.size), createWriteStream(target));
    } catch (error) {
      const reason = ((error as Error).cause as Error | undefined) ?? (error as Error);
      throw new Error(withoutUrlSecrets(`Cannot fetch ${path} of ${repo} from ${hubUrl}: ${reason.message}`));
    }
  });
}
