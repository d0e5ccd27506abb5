// A file, such as one of labels, that is on this machine or on Hugging Face.
import { hrefOf } from "../../base/check.ts";
import { readLabels } from "../labels/labels.ts";
import type { DownloadOptions } from "../model/progress.ts";
import { downloadFile } from "../model/resolve.ts";

/** Gives the cached path of an `hf://` name, and any other file as it is. */
export async function fetchIfNamed<File>(file: File, options?: DownloadOptions): Promise<File | string> {
  const name = hrefOf(file) || file;
  return typeof name === "string" && /^hf:\/\//i.test(name) ? downloadFile(name, options) : file;
}

export async function loadLabels(file: string | URL, options?: DownloadOptions): Promise<string[]> {
  return readLabels(await fetchIfNamed(file, options));
}
