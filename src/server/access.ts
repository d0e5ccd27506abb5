// Who may call: the token, and what keeps a web page from using a server that only its visitor can reach.
import { show } from "../base/error.ts";
import type { Settings } from "./options.ts";
import { Refusal } from "./replies.ts";

/** DNS rebinding needs a name whose owner decides its address, which none of these has. */
const FIXED_HOST = /^(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:.]+\]|([\w-]+\.)*localhost)$/;

/** It takes the same time wherever they differ. */
function isSame(given: string, secret: string): boolean {
  let difference = given.length ^ secret.length;
  for (let at = 0; at < given.length; at++) difference |= given.charCodeAt(at) ^ secret.charCodeAt(at % secret.length);
  return difference === 0;
}

function checkToken(authorization: string | null, token: string): void {
  const given = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
  if (given !== undefined && isSame(given, token)) return;
  const message = given ? "The token is wrong" : 'This server needs the header "Authorization: Bearer TOKEN"';
  throw new Refusal(401, "UNAUTHORIZED", message, { "www-authenticate": "Bearer" });
}

/** Throws unless the request may go on. */
export function checkAccess(request: Request, { token, allowedHosts, allowedOrigins }: Settings): void {
  const { headers } = request;
  // A page cannot send a token that it does not have, so nothing else is needed.
  if (token !== undefined) {
    checkToken(headers.get("authorization"), token);
    return;
  }
  const host = (headers.get("host") ?? new URL(request.url).host).toLowerCase();
  const name = host.replace(/\.?(:\d*)?$/, "");
  const isKnown = FIXED_HOST.test(name) || allowedHosts.includes(name);
  if (!isKnown && !allowedHosts.includes("*"))
    throw new Refusal(
      403,
      "UNAUTHORIZED",
      `This server does not answer to the name ${show(name)}; add it by --allow-host or allowedHosts, or set a token`,
    );
  // Browsers send this with every POST, a form's included.
  const origin = headers.get("origin");
  if (origin === null || allowedOrigins.includes(origin) || allowedOrigins.includes("*")) return;
  if (isKnown && origin.replace(/^https?:\/\//, "") === host) return;
  throw new Refusal(
    403,
    "UNAUTHORIZED",
    `Pages of ${show(origin)} may not call this server; add that by --allow-origin or allowedOrigins`,
  );
}
