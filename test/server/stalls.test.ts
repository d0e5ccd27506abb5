// Clients that stall, crawl or come all at once, against each host's own HTTP server.
import assert from "node:assert/strict";
import { sleep } from "../support/expect.ts";
import { until } from "../support/managers.ts";
import { counter, negate } from "../support/models.ts";
import { modelFlags, startTenon } from "../support/servers.ts";
import { test } from "../support/test.ts";
import { floatsIn, pendingBytesOf, post, RAW, repeater, repeating, textOf, untilServed } from "./sockets.ts";

const start = (...flags) =>
  startTenon([...modelFlags({ negate: negate("n"), repeat: repeater(), counter: counter() }), ...flags]);
const untilPending = (server, pattern) =>
  untilServed(`${server.url}/metrics`, new RegExp(`^tenon_http_pending_bytes ${pattern}$`, "m"));
/** An answer of so many values is too long for a socket's buffers. */
const MANY = 6e6;

test("a body or an answer that makes no progress is dropped, and slow ones are served", async () => {
  await using server = await start("--stall-timeout", "2000");
  const { url } = server;
  using unread = post(url, "repeat", repeating(1, MANY));
  const stalled = [8, 4e6].map((size) => post(url, "negate", Buffer.alloc(size), { sent: size - 1, headers: RAW }));
  const silent = post(url, "negate", Buffer.alloc(8), { sent: 0, headers: RAW });

  const slowlyRead = post(url, "repeat", repeating(2, MANY)).reply(130);
  const bytes = Buffer.from(Float32Array.of(1, 2, 3, 4).buffer);
  const slowlySent = post(url, "negate", bytes, { sent: 0, headers: RAW });
  for (const byte of bytes) {
    await sleep(200);
    slowlySent.socket.write(Buffer.of(byte));
  }
  assert.deepEqual([...floatsIn(await slowlySent.reply())], [-1, -2, -3, -4]);
  const values = floatsIn(await slowlyRead);
  assert.deepEqual([values.length, values.every((value) => value === 2)], [MANY, true]);

  for (const client of [...stalled, silent]) assert.match(await textOf(client), /^408.*2000 ms.*TIMEOUT/);
  await untilPending(server, "0");
  const { status, body } = await unread.reply();
  assert.deepEqual([status, body], [200, undefined]);
});

test("small bodies and unread answers count, and give way to a good request", async () => {
  await using server = await start("--max-pending-bytes", "30000000", "--stall-timeout", "600000");
  const { url } = server;
  const untilAnswered = async () => {
    for (let tries = 0; tries < 100; tries++, await sleep(100)) {
      const reply = await post(url, "repeat", repeating(3, MANY)).reply();
      if (reply.status === 200) return assert.equal(floatsIn(reply).length, MANY);
      assert.equal(reply.status, 429);
    }
    assert.fail("The good request was starved");
  };

  const uploads = Array.from({ length: 29 }, () =>
    post(url, "negate", Buffer.alloc(1e6 + 4), { sent: 1e6, headers: RAW }),
  );
  await untilPending(server, "29000000");
  // A byte now and then is progress, but too little to keep what others need.
  let dripped = 0;
  const drip = setInterval(() => dripped++ < 3 && uploads.forEach(({ socket }) => void socket.write("\0")), 400);
  await untilAnswered().finally(() => clearInterval(drip));
  assert.ok((await pendingBytesOf(url)) <= 6e6);
  for (const { socket } of uploads) socket.destroy();
  await untilPending(server, "0");

  using _first = post(url, "repeat", repeating(1, MANY));
  await untilPending(server, "24000\\d{3}");
  const more = Array.from({ length: 4 }, () => post(url, "repeat", repeating(1, MANY)));
  await untilAnswered();
  assert.ok((await pendingBytesOf(url)) <= 3e7);
  for (const { socket } of more) socket.destroy();
});

test("stopping does not wait for a body that has not come", async () => {
  await using server = await start("--stall-timeout", "600000");
  const upload = post(server.url, "negate", Buffer.alloc(4e6), { sent: 2e6, headers: RAW });
  using _refused = post(server.url, "absent", Buffer.alloc(1e5), { sent: 10 });
  await untilPending(server, "2000000");
  server.signal("SIGTERM");
  assert.match(await textOf(upload), /^503.*stopping/);
  assert.equal((await server.ended).code, 0);
});

test("stopping waits for an unread answer only until that is dropped", async () => {
  await using server = await start("--stall-timeout", "1500");
  using _unread = post(server.url, "repeat", repeating(1, MANY));
  await untilServed(`${server.url}/metrics`, /"repeat",outcome="completed"} 1/);
  server.signal("SIGTERM");
  assert.equal((await server.ended).code, 0);
});

test("every connection of an overload gets an answer, although SIGTERM comes in the middle of it", async () => {
  await using server = await start("--queue-limit", "10");
  const inputs = [
    { name: "steps", datatype: "INT64", shape: [], data: [1000] },
    { name: "x", datatype: "FP32", shape: [1], data: [0] },
  ];
  const body = JSON.stringify({ inputs });
  const outcomes = new Set();
  let count = 0;
  // Each comes straight back, until the port is closed.
  const insist = async () => {
    for (let outcome = 200; typeof outcome === "number"; count++) {
      const client = post(server.url, "counter", body);
      let code = "closed";
      client.socket.on("error", (error) => (code = error.code));
      outcomes.add((outcome = (await client.reply()).status || code));
    }
  };
  const clients = Array.from({ length: 100 }, insist);
  await until(() => count > 300);
  server.signal("SIGTERM");
  await Promise.all(clients);
  assert.deepEqual([...outcomes].filter((outcome) => ![200, 429].includes(outcome)).sort(), [503, "ECONNREFUSED"]);
  assert.equal((await server.ended).code, 0);
});
