// A secret to plant, and a search for it in all that a program could print of a value.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { listenWith } from "./servers.ts";

/** It is a valid name in every syntax, and each half of it is found alone too. */
export const [FIRST_HALF, SECOND_HALF] = ["zq7vxk", "wj4pbn"];
export const SECRET = FIRST_HALF + SECOND_HALF;
export const BASIC = `Basic ${btoa(`me:${SECRET}`)}`;

const TRACES = new RegExp(`${FIRST_HALF}|${SECOND_HALF}|${BASIC.slice("Basic ".length)}`, "i");

export const withPassword = (url) => url.replace("//", `//me:${SECRET}@`);
export const withSignature = (url) => `${url}?sv=1&sig=${SECRET}`;
export const withBoth = (url) => withPassword(withSignature(url));

function renderings(value) {
  if (typeof value === "string") return [value];
  const json = JSON.stringify(value, (_, field) => (typeof field === "bigint" ? `${field}` : field));
  const printed = [inspect(value, { depth: 20, showHidden: true, maxStringLength: null }), json ?? ""];
  return value instanceof Error ? [...printed, `${value.stack}`, ...renderings(value.cause)] : printed;
}

/** Takes values by the name of their place, and reports every one that shows the secret. */
export function assertDiscreet(places) {
  const leaks = Object.entries(places).flatMap(([place, value]) => {
    const lines = renderings(value).flatMap((text) => text.split("\n"));
    const line = lines.find((text) => TRACES.test(text));
    return line === undefined ? [] : [`${place}: ${line.trim().slice(0, 300)}`];
  });
  assert.equal(leaks.length, 0, `The secret shows in:\n${leaks.join("\n")}`);
}

/** What each of these actions throws, by its name. */
export async function errorsOf(actions) {
  const errors = {};
  for (const [name, action] of Object.entries(actions)) {
    await assert.rejects(
      async () => action(),
      (error) => Boolean((errors[name] = error)),
      `${name} did not fail`,
    );
  }
  return errors;
}

/** Serves these files to a client that has the password. Other paths go wrong, each in the way that it names. */
export function serveFiles(files) {
  return listenWith(({ url, headers }, outgoing) => {
    const { pathname, searchParams } = new URL(url);
    const name = pathname.split("/")[1];
    if (name === "reset") outgoing.destroy();
    else if (name === "cut") outgoing.writeHead(200, { "content-length": 99 }).write("cut", () => outgoing.destroy());
    else if (name === "gzip") outgoing.writeHead(200, { "content-encoding": "gzip" }).end("this is not gzip");
    else if (name === "loop") outgoing.writeHead(302, { location: url }).end();
    else if (name === "moved") outgoing.writeHead(302, { location: searchParams.get("to") }).end();
    else if (name === "echo") outgoing.writeHead(403, `Not for ${searchParams} ${headers.get("authorization")}`).end();
    else if (!(name in files)) outgoing.writeHead(404).end();
    else return headers.get("authorization") === BASIC ? new Response(files[name]) : new Response("", { status: 401 });
  });
}
