// sharp is optional, so no file that has a public type may mention its types.
import { messageOf, TenonError } from "../../base/error.ts";

/** `purpose` names what needs it, in the error. */
export async function loadSharp(purpose: string) {
  const { default: sharp } = await import("sharp").catch((cause) => {
    const advice = "Add it with `npm install sharp`, `bun add sharp` or `deno add npm:sharp`";
    const reason = messageOf(cause).split("\n")[0];
    throw new TenonError("UNSUPPORTED", `${purpose} needs sharp, which did not load (${reason}). ${advice}`);
  });
  return sharp;
}
