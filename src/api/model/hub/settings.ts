// The variables that Hugging Face's own tools read, with the meanings that they have in Python.
import { fs, os, path } from "../../../base/builtins.ts";
import { LONGEST_TIMEOUT } from "../../../base/check.ts";
import { invalid } from "../../../base/error.ts";
import { isPermitted } from "../../../base/places.ts";
import { isWindows } from "../../../base/system.ts";
import { decodeText } from "../../../base/text.ts";

const isOn = (variable: string) => /^(1|on|yes|true)$/i.test(process.env[variable] ?? "");

/** A leading "~" is the user's home, which Deno tells by `homedir` only with another permission. */
function absolute(file: string): string {
  const home = () => process.env[isWindows ? "USERPROFILE" : "HOME"] || os().homedir();
  return path().resolve(file.replace(/^~(?=$|[/\\])/, home));
}

function hubHome(): string {
  return process.env.HF_HOME || `${process.env.XDG_CACHE_HOME || "~/.cache"}/huggingface`;
}

/** The library has this too, but loading it blocks for longer than opening a small model does. */
export function hubCache(): string {
  return absolute(process.env.HF_HUB_CACHE || process.env.HUGGINGFACE_HUB_CACHE || `${hubHome()}/hub`);
}

/** Names the variable that forbids asking the hub, if one does. */
export function offlineVariable(): string | undefined {
  return ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].find(isOn);
}

export const hidesProgress = (): boolean => isOn("HF_HUB_DISABLE_PROGRESS_BARS");

export function hubEndpoint(): URL {
  const text = process.env.HF_ENDPOINT || "https://huggingface.co";
  // The value is not shown, since it may hold a password.
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw invalid("HF_ENDPOINT must be an http: or https: URL");
  return new URL(text);
}

/** `hf auth login` writes this file. */
function savedToken(): string {
  try {
    const file = absolute(process.env.HF_TOKEN_PATH || `${hubHome()}/token`);
    return isPermitted(file) ? decodeText(fs().readFileSync(file)) : "";
  } catch {
    return "";
  }
}

/** It gives "" where there is none. */
export function hubToken(): string {
  if (isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  const token = (process.env.HF_TOKEN || process.env.HUGGING_FACE_HUB_TOKEN || savedToken()).trim();
  // A host's own error would quote it.
  if (!/^[!-~]*$/.test(token))
    throw invalid("The token in HF_TOKEN, or else the one that `hf auth login` saved, has a space or is not ASCII");
  return token;
}

/** Gives milliseconds, although the variable has seconds. */
export function timeoutOf(variable: "HF_HUB_ETAG_TIMEOUT" | "HF_HUB_DOWNLOAD_TIMEOUT", usual: number): number {
  const seconds = Number(process.env[variable]);
  return seconds > 0 ? Math.min(Math.ceil(1000 * seconds), LONGEST_TIMEOUT) : usual;
}
