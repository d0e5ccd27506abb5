// Ordinary mishaps, all at once, among good requests.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { repeats, SEED } from "../support/effort.ts";
import { sleep } from "../support/expect.ts";
import { lookUp } from "../support/managers.ts";
import { negate } from "../support/models.ts";
import { modelFlags, startTenon } from "../support/servers.ts";
import { testUnless } from "../support/test.ts";
import { losableModel } from "./outage.ts";
import { floatsIn, pendingBytesOf, post, RAW, repeater, repeating, untilServed } from "./sockets.ts";

const testOnLinux = (name, body) => testUnless(process.platform !== "linux" && "it reads /proc", name, body);

const MB = 1e6;
const PENDING_LIMIT = 40 * MB;
/** For the host's garbage, the tensors' pool and the runs under way. Uncounted, this test's clients would hold over 800 MB. */
const OVERHEAD = 300 * MB;
const LANES = 6;

function statusOf(pid, field) {
  try {
    return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  } catch {
    return 0;
  }
}

/** These are the processes that the server has started, and those that they have. */
function descendantsOf(pid) {
  const parents = readdirSync("/proc").flatMap((name) =>
    /^\d+$/.test(name) ? [[Number(name), statusOf(name, "PPid")]] : [],
  );
  const below = (parent) => parents.flatMap(([child, its]) => (its === parent ? [child, ...below(child)] : []));
  return below(pid);
}

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    assert.equal(error.code, "ESRCH");
  }
}

const residentOf = (pid) =>
  [pid, ...descendantsOf(pid)].reduce((total, each) => total + 1024 * statusOf(each, "VmRSS"), 0);
const lookingUp = (ids, shape = [ids.length]) =>
  JSON.stringify({ inputs: [{ name: "ids", datatype: "INT32", shape, data: ids }] });

testOnLinux("good requests are answered rightly or refused, whatever else happens", async () => {
  const table = losableModel(lookUp(100));
  const flags = ["--model", `table=${table.file}`, ...modelFlags({ negate: negate("n"), repeat: repeater() })];
  const limits = ["--max-pending-bytes", `${PENDING_LIMIT}`, "--stall-timeout", "5000", "--threads", "1"];
  await using server = await startTenon([...flags, ...limits], table.env, ["sh", "-c", 'exec "$@" 2>/dev/full', "sh"]);
  const { url } = server;
  const atStart = statusOf(server.pid, "VmRSS") * 1024;
  const [abandoned, answered] = [[], new Set()];
  /** It is odd while the model is, or may still be, lost. */
  let outages = 0;

  const expect = (kind, reply, check) => {
    if ([429, 503].includes(reply.status)) return;
    assert.equal(reply.status, 200, `${kind}: ${reply.body}`);
    check();
    answered.add(kind);
  };
  const readiness = () =>
    Promise.all(
      ["health", "models/table"].map(async (path) => (await (await fetch(`${url}/v2/${path}/ready`)).json()).ready),
    );
  const filled = (values, length, value) =>
    assert.ok(values.length === length && values.every((each) => each === value));
  const good = {
    async short(seed) {
      const reply = await post(url, "table", lookingUp([seed])).reply();
      expect("short", reply, () => assert.deepEqual(JSON.parse(reply.body).outputs[0].data, [100 + seed]));
    },
    async long(seed) {
      const reply = await post(url, "table", lookingUp(Array(50_000).fill(seed))).reply();
      expect("long", reply, () => filled(JSON.parse(reply.body).outputs[0].data, 50_000, 100 + seed));
    },
    async slowlySent(seed) {
      const body = Buffer.from(new Float32Array(4096).fill(seed + 1).buffer);
      const client = post(url, "negate", body, { sent: 0, headers: RAW });
      const pending = client.reply();
      for (let at = 0; at < body.length; at += 4096)
        await sleep(20).then(() => client.socket.write(body.subarray(at, at + 4096)));
      const reply = await pending;
      expect("slowlySent", reply, () => filled(floatsIn(reply), 4096, -seed - 1));
    },
    async slowlyRead(seed) {
      const reply = await post(url, "repeat", repeating(seed, MB)).reply(20);
      expect("slowlyRead", reply, () => filled(floatsIn(reply), MB, seed));
    },
  };
  const upload = Buffer.alloc(8 * MB);
  const mishaps = {
    stallSmall() {
      for (let count = 0; count < 8; count++)
        abandoned.push(post(url, "negate", upload.subarray(0, MB), { sent: MB - 1, headers: RAW }));
    },
    stallLarge: () => abandoned.push(post(url, "negate", upload, { sent: 7 * MB, headers: RAW })),
    leaveUnread: () => abandoned.push(post(url, "repeat", repeating(1, 4 * MB))),
    async wrongShape() {
      const { status } = await post(url, "table", lookingUp([1, 2], [1, 2])).reply();
      assert.ok([400, 429, 503].includes(status), `${status}`);
    },
    replaceFile: (seed) => table.replace(seed % 2 ? lookUp(seed + 101) : "not a model"),
    async checkReadiness() {
      const [before, answers] = [outages, await readiness()];
      if (before === outages && before % 2 === 0) assert.deepEqual(answers, [true, true]);
      assert.ok((await pendingBytesOf(url)) <= PENDING_LIMIT);
    },
  };

  const killWorkers = () =>
    descendantsOf(server.pid)
      .filter((pid) => descendantsOf(pid).length === 0 && statusOf(pid, "PPid") !== server.pid)
      .forEach(kill);
  const untilRight = async (kind) => {
    answered.delete(kind);
    for (const deadline = Date.now() + 60_000; !answered.has(kind); await sleep(50)) {
      assert.ok(Date.now() < deadline, `No ${kind} request is answered`);
      await good[kind](7);
    }
  };
  const disturb = async () => {
    for (let round = 0; round < 2; round++) {
      await untilRight("short");
      outages++;
      killWorkers();
      await untilRight("short");
      table.lose();
      for (let tries = 0; (await readiness()).includes(true); tries++, await sleep(200)) {
        assert.ok(tries < 100, "It is still ready");
        killWorkers();
      }
      assert.deepEqual(await readiness(), [false, false]);
      assert.ok([429, 503].includes((await post(url, "table", lookingUp([1])).reply()).status));
      table.mend();
      await untilServed(`${url}/v2/health/ready`, /true/);
      for (const kind of Object.keys(good)) await untilRight(kind);
      outages++;
      await sleep(300);
    }
  };

  const actions = { ...good, ...mishaps };
  const steps = fc.sample(fc.tuple(fc.constantFrom(...Object.keys(actions)), fc.nat(999)), {
    seed: SEED,
    numRuns: 200 + repeats(100),
    unbiased: true,
  });
  const lane = async () => {
    for (let step = steps.pop(); step; step = steps.pop()) await Promise.all([actions[step[0]](step[1]), sleep(60)]);
  };
  try {
    await Promise.all([disturb(), ...Array.from({ length: LANES }, lane)]);
  } finally {
    steps.length = 0;
    for (const { socket } of abandoned) socket.destroy();
  }
  await untilServed(`${url}/metrics`, /pending_bytes 0$/m);
  assert.deepEqual(await readiness(), [true, true]);
  const growth = statusOf(server.pid, "VmHWM") * 1024 - atStart;
  assert.ok(growth < PENDING_LIMIT + OVERHEAD, `It grew by ${growth / MB} MB`);
  server.signal("SIGTERM");
  assert.equal((await server.ended).code, 0);
});

testOnLinux("after a spike, the server and its models' processes give their memory back", async () => {
  await using server = await startTenon([...modelFlags({ negate: negate("n") }), "--threads", "1"]);
  const body = Buffer.alloc(32 * MB);
  const send = async (size) =>
    assert.equal((await post(server.url, "negate", body.subarray(0, size), { headers: RAW }).reply()).status, 200);
  await send(4);
  const before = residentOf(server.pid);
  await Promise.all([...Array(8).fill(32 * MB), ...Array(200).fill(MB / 2)].map(send));
  assert.ok(residentOf(server.pid) > before + 100 * MB);
  // Small requests go on meanwhile. The time is more than the 10 s that an idle machine needs.
  const started = Date.now();
  while (residentOf(server.pid) > before + 100 * MB) {
    assert.ok(Date.now() < started + 20_000, `${(residentOf(server.pid) - before) / MB} MB stay`);
    await Promise.all([send(4), sleep(200)]);
  }
});
