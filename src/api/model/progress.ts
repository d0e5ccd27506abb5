// Who hears how a download is going.
import { readCancellation } from "../../base/cancellation.ts";
import type { Check } from "../../base/check.ts";
import { invalid, messageOf, show } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";

/** How far one file's download has come. A file that is already cached has no reports. */
export interface Progress {
  /** The file's `hf://` name, or its URL without credentials or query. */
  readonly file: string;
  /** The bytes that have come so far, starting at 0. */
  readonly loaded: number;
  /** The file's size. If the server does not state it, only the last report has this. */
  readonly total: number | undefined;
}

export type OnProgress = (progress: Progress) => void;

/** Options of each call that may download a model. */
export interface DownloadOptions {
  /** Stops the download or the load, and rejects the call with its reason. A synchronous call only checks it first. */
  signal?: AbortSignal;
  /** Hears how each download is going. What it throws is logged. */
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

/** The check of `signal` throws its reason if it has been aborted. */
export const DOWNLOAD_CHECKS: { [Key in keyof DownloadOptions]-?: Check<DownloadOptions[Key]> } = {
  signal: (signal) => readCancellation(signal, undefined).signal,
  onProgress: checkOnProgress,
};

export function reportProgress(own: OnProgress | undefined, progress: Progress): void {
  const tell = async () => (own ?? usualListener)?.(progress);
  tell().catch((error) => writeLog("error", `onProgress failed: ${messageOf(error)}`));
}
