import assert from "node:assert/strict";
import { Hono } from "hono";
import { hostName } from "../../../src/ffi/shim.ts";
import { negate } from "../../support/models.ts";
import { listenWith, openHandler } from "../../support/servers.ts";

const LISTENERS = { deno: "Deno.serve({", bun: "Bun.serve({" };

export default {
  blocks: {
    "localhost:8000": {
      async given() {
        const served = await openHandler({ net: negate(1, 2) });
        const server = await listenWith(served.handler.fetch);
        return { served, server: { url: server.url, [Symbol.asyncDispose]: async () => server[Symbol.dispose]() } };
      },
      replace: ({ server }) => ({ "http://localhost:8000": server.url, "timeout: 1000": "timeout: 60_000" }),
      check: ({ y }) => assert.deepEqual([...y.data], [-1, -2]),
    },
    createHandler: {
      types: { app: 'import("hono").Hono' },
      files: () => ({ "model.onnx": negate("n") }),
      given: () => ({ app: new Hono(), ...(hostName === "node" && { server: null }) }),
      // Each host runs its own line, on a free port.
      replace: () =>
        Object.fromEntries(
          Object.entries(LISTENERS).map(([host, start]) => [
            start,
            host === hostName ? `const server = ${start} port: 0,` : `// ${start}`,
          ]),
        ),
      async check({ app, drain, server }) {
        const answers = [await app.request("/ml/v2/models/net")];
        if (server) answers.push(await fetch(`http://127.0.0.1:${server.port ?? server.addr.port}/v2/models/net`));
        for (const answer of answers) assert.equal((await answer.json()).name, "net");
        await drain();
        await (server?.stop?.(true) ?? server?.shutdown?.());
      },
    },
  },
};
