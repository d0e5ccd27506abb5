// Asks the hub about one repository, and fetches its files. Each failure becomes an error that holds no credentials.
import { crypto, fs, timers } from "../../../base/builtins.ts";
import { isRecord } from "../../../base/check.ts";
import { messageOf, show, TenonError } from "../../../base/error.ts";
import { hiderFor } from "../../../base/secrets.ts";
import { credentialsOf } from "../source.ts";
import { COMMIT, DIGEST, type Entry } from "./cache.ts";
import type { HubName } from "./name.ts";
import { hubEndpoint, hubToken, timeoutOf } from "./settings.ts";

/** A server that says nothing for this long has gone. */
const USUAL_PATIENCE_MS = 30_000;
/** With a copy in the cache to fall back on, the wait is shorter. */
const PATIENCE_WITH_COPY_MS = 3000;
const LONGEST_WORDS = 300;

/** The library takes these in each call. Tenon's `fetch` adds the token, the signal and the errors. */
interface Access {
  readonly hubUrl: string;
  readonly fetch: typeof fetch;
}

/** The library takes any JSON to have the right form, and fails on others in words that name no cause. */
function expecting(isSound: (json: unknown) => boolean, access: Access): Access {
  const checked = async (url: string, init?: RequestInit): Promise<Response> => {
    const response = await access.fetch(url, init);
    const json = await response.json();
    if (!isSound(json)) throw new TypeError("its JSON is not what a hub sends");
    return Response.json(json, { headers: { link: response.headers.get("link") ?? "" } });
  };
  return { ...access, fetch: checked as typeof fetch };
}

const isListing = (json: unknown): boolean => Array.isArray(json) && json.every(isRecord);
const digestIn = (id: unknown): string => (typeof id === "string" && DIGEST.test(id) ? id : "");

/** The hub has answered 404, or has said in another way that something is not there. */
class Absent extends TenonError {}

export class HubClient {
  readonly #name: HubName;
  readonly #signal: AbortSignal;
  readonly #endpoint: URL = hubEndpoint();
  readonly #hubUrl: string = this.#endpoint.origin + this.#endpoint.pathname.replace(/\/+$/, "");
  readonly #token: string = hubToken();
  /** A mirror's own password takes the token's place. */
  readonly #credentials: Record<string, string> = {
    ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    ...credentialsOf(this.#endpoint),
  };

  constructor(name: HubName, signal: AbortSignal) {
    this.#name = name;
    this.#signal = signal;
  }

  async latestCommit(hasCopy: boolean): Promise<string> {
    const { modelInfo } = await import("@huggingface/hub");
    const { repository: name, revision } = this.#name;
    const patience = timeoutOf("HF_HUB_ETAG_TIMEOUT", hasCopy ? PATIENCE_WITH_COPY_MS : USUAL_PATIENCE_MS);
    const subject = revision === "main" ? "such repository" : `such repository, or no revision ${show(revision)} of it`;
    return this.#ask(subject, patience, async (access) => {
      const { sha } = await modelInfo({ ...expecting(isRecord, access), name, revision, additionalFields: ["sha"] });
      if (typeof sha === "string" && COMMIT.test(sha)) return sha;
      throw new TenonError("INVALID_RESPONSE", `${this.#hubUrl} names no commit for it`);
    });
  }

  /** A folder that is not there has no files. */
  async list(commit: string, folder: string): Promise<Entry[]> {
    const { listFiles } = await import("@huggingface/hub");
    const repo = { type: "model", name: this.#name.repository } as const;
    const patience = timeoutOf("HF_HUB_ETAG_TIMEOUT", USUAL_PATIENCE_MS);
    const entries: Entry[] = [];
    await this.#ask(`such repository, or no commit ${commit} in it`, patience, async (access) => {
      for await (const { type, path, size, oid, lfs } of listFiles({
        ...expecting(isListing, access),
        repo,
        revision: commit,
        path: folder,
      })) {
        if (type !== "file") continue;
        if (typeof path !== "string" || !Number.isSafeInteger(size)) throw new TypeError("a file has no name or size");
        entries.push({ file: path, size, digest: digestIn(lfs ? lfs.oid : oid) });
      }
    }).catch(async (error) => {
      if (!(error instanceof Absent) || !folder) throw error;
      // This throws if it is the repository or the commit that is absent.
      await this.list(commit, "");
    });
    return entries;
  }

  /** Writes a file to `target`, checks it against its entry and gives its digest. */
  download(commit: string, entry: Entry, target: string, onBytes: (loaded: number) => void): Promise<string> {
    const { file, size, digest } = entry;
    const url = `${this.#hubUrl}/${this.#name.repository}/resolve/${commit}/${file.split("/").map(encodeURIComponent).join("/")}`;
    const hash =
      digest.length === 40 ? crypto().createHash("sha1").update(`blob ${size}\0`) : crypto().createHash("sha256");
    const patience = timeoutOf("HF_HUB_DOWNLOAD_TIMEOUT", USUAL_PATIENCE_MS);
    return this.#ask(`file ${show(file)}`, patience, async (access, noteLife) => {
      const { body } = await access.fetch(url);
      const output = await fs().promises.open(target, "wx");
      let loaded = 0;
      try {
        onBytes(0);
        for await (const piece of body ?? []) {
          this.#signal.throwIfAborted();
          noteLife();
          if ((loaded += piece.length) > size) break;
          hash.update(piece);
          await output.writeFile(piece);
          onBytes(loaded);
        }
        // After a power cut, a file that was renamed first can end in zeros.
        await output.sync();
      } finally {
        await output.close();
      }
      if (loaded < size) throw new TenonError("UNAVAILABLE", `${show(file)} ended after ${loaded} of ${size} bytes`);
      const found = hash.digest("hex");
      if (loaded === size && (!digest || found === digest)) return found;
      throw new TenonError("INVALID_RESPONSE", `${show(file)} arrived damaged: it is not what the repository lists`);
    });
  }

  /** `subject` completes "… has no", for a 404. `work` is stopped after `patience` milliseconds with no sign of life. */
  async #ask<T>(
    subject: string,
    patience: number,
    work: (access: Access, noteLife: () => void) => Promise<T>,
  ): Promise<T> {
    const stopper = new AbortController();
    const stop = () => stopper.abort();
    const timer = timers().setTimeout(stop, patience);
    const request = async (url: string | URL | Request, init?: RequestInit): Promise<Response> => {
      // The next page of a list can be anywhere. At a redirect to another origin, each host drops the header itself.
      const isHub = new URL(url as string).origin === this.#endpoint.origin;
      const headers = { ...(init?.headers as object), ...(isHub && this.#credentials) };
      const response = await fetch(url, { ...init, headers, signal: stopper.signal });
      timer.refresh();
      if (!response.ok) throw this.#refusal(response, subject);
      return response;
    };
    this.#signal.addEventListener("abort", stop);
    try {
      this.#signal.throwIfAborted();
      return await work({ hubUrl: this.#hubUrl, fetch: request as typeof fetch }, () => timer.refresh());
    } catch (error) {
      this.#signal.throwIfAborted();
      // The disk's errors are the caller's to explain.
      if (error instanceof TenonError || /^(open|write|fsync|close)$/.test((error as { syscall: string })?.syscall))
        throw error;
      // The host's error is not kept as the cause, since it can hold a signed URL.
      const words = this.#hide(messageOf((error as Error)?.cause ?? error) || messageOf(error));
      const reason = stopper.signal.aborted ? `it sent nothing for ${patience / 1000} s` : words;
      throw new TenonError("UNAVAILABLE", `${this.#hubUrl} gave no whole answer: ${reason}`);
    } finally {
      timers().clearTimeout(timer);
      this.#signal.removeEventListener("abort", stop);
      stop();
    }
  }

  #hide(words: string): string {
    return hiderFor(this.#endpoint, this.#credentials)(words).slice(0, LONGEST_WORDS);
  }

  #refusal({ status, headers }: Response, subject: string): TenonError {
    const { repository, revision } = this.#name;
    const [hub, kind] = [this.#hubUrl, headers.get("x-error-code")];
    const advice = this.#token ? "use a token that may read it" : "set HF_TOKEN";
    if (kind === "GatedRepo")
      return new TenonError(
        "UNAUTHORIZED",
        `the model is gated. Ask for access at ${hub}/${repository}, and ${advice}`,
      );
    if (kind === "RevisionNotFound")
      return new Absent("INVALID_MODEL", `the repository has no revision ${show(revision)}`);
    if (kind === "RepoNotFound" || status === 404) {
      const absent = kind === "RepoNotFound" ? "such repository" : subject;
      return new Absent("INVALID_MODEL", `${hub} has no ${absent}. If it is private, ${advice}`);
    }
    const words = this.#hide(headers.get("x-error-message") ?? "");
    const answer = `${hub} answered ${status}${words && ` (${words})`}`;
    if (status !== 401 && status !== 403) return new TenonError("UNAVAILABLE", answer);
    return new TenonError("UNAUTHORIZED", `${answer}. Either there is no such repository, or you must ${advice}`);
  }
}
