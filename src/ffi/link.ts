// A link is the connection to one model in a service: its messages (shim/remote/protocol.h), and the memory that it
// shares.

import { messageOf, TenonError } from "../base/error.ts";
import { explainNoexec } from "../base/noexec.ts";
import { ENDED, ERROR_CODES, HAS_TEXT, PENDING } from "./abi.ts";
import type { Block } from "./block.ts";
import { DROP_REGION } from "./protocol.ts";
import { SessionResources } from "./session-resources.ts";
import { checkHandle, checkStatus, cString, readText, shim } from "./shim.ts";
import type { Shim } from "./symbols.ts";
import { newsDescriptor, wakeDescriptor } from "./wake.ts";

/** This is a shared service's socket, or the program that starts a private one. */
export type ServiceAddress = { readonly socket: string } | { readonly launcher: string };

export interface Reply {
  readonly error?: TenonError | undefined;
  /** If so, there will be no more, and `error` says why. */
  readonly hasEnded?: boolean;
  readonly text: string;
  readonly logs: string;
}

const EMPTY_REPLY: Reply = { text: "", logs: "" };

function open(address: ServiceAddress): number {
  const [launcher, socket] = "socket" in address ? ["", address.socket] : [address.launcher, ""];
  const handle = shim().tenon_link_open(cString(launcher), cString(socket), wakeDescriptor(), newsDescriptor());
  try {
    return checkHandle(handle);
  } catch (error) {
    throw new TenonError(
      "SERVICE_DIED",
      socket
        ? `Cannot reach a service at ${socket}: ${messageOf(error)}. \`tenon service\` starts one`
        : `Cannot start a service: ${explainNoexec(messageOf(error))}`,
    );
  }
}

export class Link {
  readonly #shim: Shim = shim();
  readonly #address: ServiceAddress;
  readonly #resources: SessionResources;
  /** While a request is unanswered the service reads nothing, so news of blocks waits. */
  #isAwaitingReply = true;
  readonly #unshared = new Set<Block>();
  readonly #undropped: number[] = [];

  /** Its first reply is to be received. It is released once `owner` is collected. */
  constructor(owner: object, address: ServiceAddress) {
    this.#address = address;
    this.#resources = new SessionResources(owner, open(address), this.#shim.tenon_link_release);
  }

  /** This connects afresh, and shares every block again. The first reply is to be received. */
  reopen(): void {
    this.#resources.replaceHandle(open(this.#address));
    this.#isAwaitingReply = true;
    this.#undropped.length = 0;
    for (const block of this.#resources.blocks) this.#unshared.add(block);
  }

  get isReleased(): boolean {
    return this.#resources.handle === 0;
  }

  createBlock(size: number): Block {
    const block = this.#resources.createBlock(size, true);
    this.#unshared.add(block);
    this.#sendBlocks();
    return block;
  }

  releaseBlock(block: Block): void {
    const { handle } = block;
    if (this.#resources.releaseBlock(block) && !this.#unshared.delete(block)) this.#undropped.push(handle);
    this.#sendBlocks();
  }

  /** This sends a message that has no reply. No request may be unanswered. */
  send(kind: number, first: number, second: number, texts: readonly string[] = []): void {
    const body = cString(texts.join("\0"));
    checkStatus(
      this.#shim.tenon_link_send(this.#resources.handle, kind, first, second, body, texts.length && body.length),
    );
  }

  /** With `wakes`, the reply wakes the event loop. */
  request(kind: number, index: number, wakes: boolean): void {
    checkStatus(this.#shim.tenon_link_request(this.#resources.handle, kind, index, wakes ? 1 : 0));
    this.#isAwaitingReply = true;
  }

  /** This returns undefined if the time ran out. */
  receive(milliseconds: number): Reply | undefined {
    const outcome = this.#shim.tenon_link_wait(this.#resources.handle, milliseconds);
    if (outcome === PENDING) return undefined;
    const reply = outcome === 0 ? EMPTY_REPLY : this.#read(outcome);
    this.#isAwaitingReply = false;
    this.#sendBlocks();
    return reply;
  }

  readOutput(index: number, address: number, size: number): void {
    checkStatus(this.#shim.tenon_link_read_output(this.#resources.handle, index, address, size));
  }

  interrupt(): void {
    this.#shim.tenon_link_interrupt(this.#resources.handle);
  }

  /** This gives up the model. All that can then be received is the end. */
  leave(): void {
    this.#shim.tenon_link_leave(this.#resources.handle);
  }

  release(): void {
    this.#unshared.clear();
    this.#undropped.length = 0;
    this.#resources.release();
  }

  #read(outcome: number): Reply {
    const [status, hasEnded] = [outcome & ~(HAS_TEXT | ENDED), (outcome & ENDED) !== 0];
    const [text, logs = ""] = (outcome === status ? "" : readText(this.#shim.tenon_read_reply)).split("\0");
    if (!status && !hasEnded) return { text, logs };
    const error = new TenonError(ERROR_CODES[status - 1] ?? "SERVICE_DIED", text.trimEnd() || "Out of memory");
    return { error, hasEnded, text: "", logs };
  }

  #sendBlocks(): void {
    if (this.#isAwaitingReply || (this.#undropped.length === 0 && this.#unshared.size === 0)) return;
    for (const handle of this.#undropped.splice(0)) this.send(DROP_REGION, handle, 0);
    for (const block of this.#unshared) {
      checkStatus(this.#shim.tenon_link_share(this.#resources.handle, block.handle));
      block.refresh();
    }
    this.#unshared.clear();
  }
}
