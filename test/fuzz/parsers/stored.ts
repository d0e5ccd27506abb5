// What Tenon fetches or keeps: a hub's answers, and the entries of the cache of compiled models.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listMembers, unpack } from "../../../src/api/interpreter/native/cache/entry.ts";
import { runTaskSync } from "../../../src/base/task.ts";
import { downloadFile, TenonError } from "../../../src/mod.ts";
import { sha256Of, withVariables } from "../../support/hub.ts";
import { folderWith } from "../../support/process.ts";
import { listenWith } from "../../support/servers.ts";

const KEY = "key";

/** The digest is true unless the whole is edited, so that a damaged index gets as far as it can. */
function entryOf([index, files]) {
  const signed = Buffer.concat([new Uint8Array(Uint32Array.of(index.length).buffer), index, files]);
  return Buffer.concat([signed, createHash("sha256").update(KEY).update(signed).digest()]);
}

export function cacheEntries() {
  const root = folderWith();
  const [entry, folder] = [join(root, "entry"), join(root, "in")];
  const members = [{ name: "a", size: 2 }, { name: "b" }, { name: "b/c", size: 3 }, { name: "d", size: 0 }];
  return {
    samples: [{ parts: [JSON.stringify(members), "12345"] }],
    forms: ["json", "binary"],
    tokens: ["name", "size", "..", "../out", "../in2", "b/../../out", "/a", ".", "b/", "b/e"],
    codes: ["INVALID_MODEL"],
    hasOwnWords: false,
    runs: 200,
    join: entryOf,
    read(bytes) {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder);
      writeFileSync(entry, bytes);
      try {
        runTaskSync(unpack(entry, folder, KEY, new AbortController().signal));
      } catch (error) {
        // After any error, a load compiles again.
        throw new TenonError("INVALID_MODEL", error.message);
      } finally {
        assert.deepEqual(readdirSync(root).sort(), ["entry", "in"]);
      }
    },
    check(_, input) {
      const index = input.subarray(4, 4 + input.readUInt32LE());
      const listed = [...JSON.parse(index.toString())];
      const files = listed.flatMap(({ name, size }) => (size === undefined ? [] : readFileSync(join(folder, name))));
      const packed = entryOf([index, Buffer.concat(files)]);
      assert.ok(packed.equals(input.subarray(0, packed.length)), "what was unpacked is not what the digest covers");
      assert.equal([...listMembers(folder)].length, listed.length);
    },
  };
}

/** A TEST DOUBLE of the hub, on loopback, answers with the revision, the listing and the file. */
export async function hubAnswers() {
  const [commit, content, home] = ["c".repeat(40), "the bytes of a file", folderWith()];
  const gitId = createHash("sha1").update(`blob ${content.length}\0${content}`).digest("hex");
  const entry = { type: "file", path: "a.bin", size: content.length, oid: gitId };
  const large = { ...entry, oid: commit, lfs: { oid: sha256Of(content), size: content.length } };
  let answers = [];
  const server = await listenWith(
    ({ url }) => new Response(answers[["/revision/", "/tree/", "/resolve/"].findIndex((part) => url.includes(part))]),
  );
  const inherited = Object.keys(process.env).filter((name) => /^(HF_|HUGGING_?FACE_|TRANSFORMERS_)/.test(name));
  const cleared = Object.fromEntries(inherited.map((name) => [name, undefined]));
  const variables = withVariables({ ...cleared, HF_ENDPOINT: server.url, HF_HOME: home });
  const [repository, partsOf] = [join(home, "hub/models--me--net"), (input) => input.toString().split("\x1e")];
  return {
    samples: [entry, large].map((file) => ({
      parts: [{ id: "me/net", sha: commit }, [file, { type: "directory", path: "onnx" }]]
        .map((answer) => JSON.stringify(answer))
        .concat(content),
    })),
    forms: ["json"],
    tokens: ["sha", "lfs", "oid", "size", "file", "a.bin", "../../../out", `${commit}/../../../out`, commit],
    codes: ["INVALID_MODEL", "INVALID_RESPONSE", "UNAVAILABLE"],
    runs: 60,
    join: (parts) => Buffer.from(parts.join("\x1e")),
    async read(input) {
      rmSync(repository, { recursive: true, force: true });
      answers = partsOf(input);
      try {
        return await downloadFile("hf://me/net/a.bin");
      } finally {
        for (const name of readdirSync(home, { recursive: true })) assert.match(name, /^hub(.models--me--net|$)/);
      }
    },
    async check(path, input) {
      const [, listing, sent = ""] = partsOf(input);
      const { size, oid, lfs } = JSON.parse(listing).find((each) => each.type === "file" && each.path === "a.bin");
      assert.match(path.slice(repository.length), /^.snapshots.[\da-f]{40}.a\.bin$/);
      assert.deepEqual([readFileSync(path, "utf8"), Buffer.byteLength(sent)], [sent, size]);
      // A gated repository hides its digests, and then only the size is checked.
      if (/^([\da-f]{40}|[\da-f]{64})$/.test(lfs ? lfs.oid : oid)) assert.equal(sent, content);
      using _offline = withVariables({ HF_HUB_OFFLINE: "1" });
      assert.equal(await downloadFile("hf://me/net/a.bin"), path);
    },
    async [Symbol.asyncDispose]() {
      for (const each of [server, variables]) each[Symbol.dispose]();
    },
  };
}
