// A double of Hugging Face's hub, on loopback. As there, a large file is redirected to another origin.
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { folderWith } from "./process.ts";
import { listenWith } from "./servers.ts";

export const sha256Of = (bytes) => createHash("sha256").update(bytes).digest("hex");
const gitIdOf = (bytes) => createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
const isLarge = (file) => !/\.(json|yaml|xml|param)$/.test(file);
const refusal = (status, code) => new Response("{}", { status, headers: { "x-error-code": code } });
const ROUTE = /^(?:\/api\/models)?\/([^/]+\/[^/]+)\/(revision|tree|resolve)\/([^/]+)\/?(.*)$/;
const PAGE = 4;

/** Sets variables until it is disposed. One that is undefined is removed. */
export function withVariables(variables) {
  const before = Object.keys(variables).map((name) => [name, process.env[name]]);
  const set = (entries) => {
    for (const [name, value] of entries)
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
  };
  set(Object.entries(variables));
  return { [Symbol.dispose]: () => set(before) };
}

/**
 * Serves `files` as the repository "me/net", and points this process and its children at that, with an empty cache.
 * A test may set `token`, `isGated`, `isDown`, `unlisted` (a folder whose listing fails), `nextPages` (an origin) and
 * `send(file, bytes, outgoing)`, which answers for a large file if it gives a truthy value.
 */
export async function serveHub(files = {}) {
  const [commits, refs] = [new Map(), new Map()];

  function list(request, commit, folder, mayRead) {
    if (folder === hub.unlisted) return new Response("", { status: 503 });
    const entries = Object.entries(commits.get(commit))
      .filter(([path]) => posix.dirname(path) === (folder || "."))
      .map(([path, bytes]) => {
        const lfs = isLarge(path) && { oid: mayRead ? sha256Of(bytes) : "*".repeat(64) };
        return { type: "file", path, size: bytes.length, oid: gitIdOf(bytes), ...(lfs && { lfs }) };
      });
    if (folder && entries.length === 0) return refusal(404, "EntryNotFound");
    const { pathname, searchParams } = new URL(request.url);
    const end = Number(searchParams.get("cursor")) + PAGE;
    const link = `<${hub.nextPages ?? hub.url}${pathname}?cursor=${end}>; rel="next"`;
    return Response.json(entries.slice(end - PAGE, end), { headers: end < entries.length ? { link } : {} });
  }

  function answer(request, outgoing) {
    if (hub.isDown) return void outgoing.destroy();
    const [, repository, action, revision, file] = ROUTE.exec(new URL(request.url).pathname).map(decodeURIComponent);
    const isStore = request.url.startsWith(store.url);
    const mayRead = isStore || !hub.token || request.headers.get("authorization") === `Bearer ${hub.token}`;
    if (repository !== "me/net" || !(mayRead || hub.isGated)) return refusal(401, "RepoNotFound");
    const commit = refs.get(revision) ?? revision;
    if (!commits.has(commit)) return refusal(404, "RevisionNotFound");
    if (action === "revision") return Response.json({ id: repository, sha: commit });
    if (action === "tree") return list(request, commit, file, mayRead);
    if (!mayRead) return refusal(401, "GatedRepo");
    if (isLarge(file) && !isStore) return Response.redirect(request.url.replace(hub.url, store.url));
    const bytes = commits.get(commit)[file];
    hub.fetched.push(file);
    return isStore && hub.send?.(file, bytes, outgoing) ? undefined : new Response(bytes);
  }

  const [front, store, home] = [await listenWith(answer), await listenWith(answer), folderWith()];
  const inherited = Object.keys(process.env).filter((name) => /^(HF_|HUGGING_?FACE_|TRANSFORMERS_)/.test(name));
  const cleared = Object.fromEntries(inherited.map((name) => [name, undefined]));
  // On a busy machine, the usual wait could end and leave a test with the cached commit.
  const variables = withVariables({ ...cleared, HF_ENDPOINT: front.url, HF_HOME: home, HF_HUB_ETAG_TIMEOUT: "100" });
  const hub = {
    url: front.url,
    seen: front.seen,
    store,
    home,
    folder: join(home, "hub/models--me--net"),
    fetched: [],
    /** Makes a commit of these files, and gives its id. */
    push(contents, branch = "main") {
      const commit = gitIdOf(Buffer.from(`${commits.size}`));
      commits.set(
        commit,
        Object.fromEntries(Object.entries(contents).map(([file, data]) => [file, Buffer.from(data)])),
      );
      refs.set(branch, commit);
      return commit;
    },
    /** Names the repository's files that the cache has, with the partial ones. */
    cached: () =>
      readdirSync(hub.folder, { recursive: true })
        .map((name) => name.replaceAll("\\", "/"))
        .flatMap((name) => /^snapshots\/\w+\/(.*\.\w+)$/.exec(name)?.[1] ?? /\/(partial)$/.exec(name)?.[1] ?? [])
        .sort(),
    [Symbol.dispose]() {
      for (const each of [front, store, variables]) each[Symbol.dispose]();
    },
  };
  hub.commit = hub.push(files);
  return hub;
}
