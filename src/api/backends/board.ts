// What the checks of a board share. `tenon backends` and `tenon verify` print their findings.
import { accessSync, constants, readdirSync, readFileSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import type { Runtime } from "./runtime.ts";

/** One thing that was looked at. */
export interface Finding {
  /** Such as "driver" or "/dev/rknpu". */
  readonly subject: string;
  readonly text: string;
  /** Present if this stops models from running, or is likely to. */
  readonly fix?: string;
}

/** With neither a library nor a sign of the vendor's chip, it finds nothing. */
export type Inspection = (board: Board, runtime: Runtime | undefined) => Finding[];

/** A machine's files. */
export class Board {
  readonly #root: string;

  /** The tests give a folder that stands for "/". */
  constructor(root = "/") {
    this.#root = root;
  }

  /** Undefined if it is absent, or cannot be read. */
  read(path: string): string | undefined {
    return attempt(() => readFileSync(join(this.#root, path), "utf8").replaceAll("\0", " ").trim());
  }

  has(path: string): boolean {
    return attempt(() => statSync(join(this.#root, path))) !== undefined;
  }

  /** The paths in a folder whose names match. */
  list(folder: string, pattern: RegExp): string[] {
    const names = attempt(() => readdirSync(join(this.#root, folder))) ?? [];
    return names
      .filter((name) => pattern.test(name))
      .sort()
      .map((name) => join(folder, name));
  }

  /** Whether this user can open a device node that exists. */
  checkNode(path: string, access: "read" | "read and write" = "read and write"): Finding {
    const file = join(this.#root, path);
    const { mode, gid } = statSync(file);
    const wanted = constants.R_OK | (access === "read" ? 0 : constants.W_OK);
    if (attempt(() => accessSync(file, wanted) ?? true)) return { subject: path, text: "can be opened" };
    const group = this.read("/etc/group")?.match(new RegExp(`^([^:\\n]+):[^:\\n]*:${gid}:`, "m"))?.[1] ?? gid;
    const user = attempt(() => userInfo().username) ?? "this user";
    return {
      subject: path,
      text: `${user} may not ${access} it: its mode is ${(mode & 0o777).toString(8)} and its group ${group}`,
      fix:
        gid !== 0 && ((mode >> 3) & wanted) === wanted
          ? `add ${user} to the group ${group}, and log in again`
          : "give it a group that may open it, with a udev rule",
    };
  }
}

/** Finds a library that the vendor's own loads later: beside it, or where the system's loader looks. */
export function findCompanion(
  board: Board,
  { library }: Pick<Runtime, "library">,
  pattern: RegExp,
): string | undefined {
  const listed = process.env.LD_LIBRARY_PATH?.split(":").filter((folder) => folder.startsWith("/")) ?? [];
  const system = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/local/lib",
    "/vendor/lib64",
  ];
  const [found] = [
    ...[dirname(library), ...listed].flatMap((folder) => new Board().list(folder, pattern)),
    ...system.flatMap((folder) => board.list(folder, pattern)),
  ];
  return found;
}

export function checkCompanion(board: Board, runtime: Runtime, pattern: RegExp, name: string, fix: string): Finding {
  const found = findCompanion(board, runtime, pattern);
  return found ? { subject: name, text: found } : { subject: name, text: "not found", fix };
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
