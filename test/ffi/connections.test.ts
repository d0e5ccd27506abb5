import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { shim } from "../../src/ffi/shim.ts";
import { sleep } from "../support/expect.ts";
import { test } from "../support/test.ts";

function isConnected(port) {
  const ports = new Uint8Array(8192).fill(0xff);
  assert.equal(shim().tenon_connected_ports(ports), 1);
  return (ports[port >> 3] & (1 << (port & 7))) !== 0;
}

test("a client's port is listed until it closes, though the server's end stays open", async () => {
  const server = createServer({ allowHalfOpen: true }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = connect(server.address().port, "127.0.0.1");
  const [[accepted]] = await Promise.all([once(server, "connection"), once(client, "connect")]);
  const port = client.localPort;
  try {
    assert.equal(isConnected(port), true);
    client.destroy();
    for (let turn = 0; turn < 2000 && isConnected(port); turn++) await sleep(10);
    assert.equal(isConnected(port), false);
  } finally {
    accepted.destroy();
    server.close();
  }
});
