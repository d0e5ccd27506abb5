// Who hears how a download is going.
import { invalid, messageOf, show } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";

/** How far one file's download has come. A file that is in the cache has none. */
export interface Progress {
  /** This is its `hf://` name, or its URL without credentials or query. */
  readonly file: string;
  /** This many bytes have come. It starts at 0. */
  readonly loaded: number;
  /** A server may not say how large a file is. Then only the last report has this. */
  readonly total: number | undefined;
}

export type OnProgress = (progress: Progress) => void;

/** Options of each call that may download a model. */
export interface DownloadOptions {
  /** Rejects the call with its reason. A synchronous call can only check it first. */
  signal?: AbortSignal;
  /** It is called as each file arrives. What it throws is logged. */
  onProgress?: OnProgress;
}

let usualListener: OnProgress | undefined;

/** The listener hears of every download that has none of its own. */
export function watchDownloads(listener: OnProgress): void {
  usualListener = listener;
}

export function checkOnProgress(value: unknown): OnProgress | undefined {
  if (value === undefined || typeof value === "function") return value as OnProgress | undefined;
  throw invalid(`onProgress must be a function, got ${show(value)}`);
}

export function reportProgress(own: OnProgress | undefined, progress: Progress): void {
  const tell = async () => (own ?? usualListener)?.(progress);
  tell().catch((error) => writeLog("error", `onProgress failed: ${messageOf(error)}`));
}
