// Reads requests' bodies, within the limits for one and for all together.
import { Buffer } from "node:buffer";
import { createGunzip, createInflate } from "node:zlib";
import { concatenate } from "../api/protocol/message.ts";
import { invalid, messageOf, show, TenonError } from "../base/error.ts";
import type { Settings } from "./options.ts";
import { Refusal } from "./replies.ts";

/** Up to this, a body is read in one call, which every host does much faster than a stream. */
const SMALL_BODY = 1024 * 1024;
const INFLATERS = new Map([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
]);

/** The bytes that one request counts for, until it is answered. */
export interface Claim {
  bytes: number;
}

export class Intake {
  readonly #settings: Settings;
  #pendingBytes = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get pendingBytes(): number {
    return this.#pendingBytes;
  }

  /** The claim must be released, even if this rejects. */
  async read(request: Request, claim: Claim): Promise<Uint8Array> {
    const encoding = request.headers.get("content-encoding")?.toLowerCase() || "identity";
    const createInflater = INFLATERS.get(encoding);
    if (!createInflater && encoding !== "identity")
      throw new Refusal(415, "UNSUPPORTED", `A body can be encoded by gzip or deflate, not by ${show(encoding)}`);
    const sent = await this.#receive(request, claim).catch((error) => rethrow(error, "The body did not arrive whole"));
    if (!createInflater) return sent;
    const inflater = createInflater({ chunkSize: 256 * 1024 }).end(
      Buffer.from(sent.buffer, sent.byteOffset, sent.length),
    );
    return this.#gather(inflater, claim).catch((error) => rethrow(error, `The body is not in ${encoding}`));
  }

  release(claim: Claim): void {
    this.#pendingBytes -= claim.bytes;
    claim.bytes = 0;
  }

  async #receive(request: Request, claim: Claim): Promise<Uint8Array> {
    const { headers } = request;
    const declared = headers.has("transfer-encoding")
      ? Number.NaN
      : Number(headers.get("content-length") ?? Number.NaN);
    if (declared > 0) this.#checkRoom(declared, declared, claim);
    if (!(declared <= SMALL_BODY)) return this.#gather(piecesOf(request), claim);
    const bytes = new Uint8Array(await request.arrayBuffer());
    this.#take(bytes.length, bytes.length, claim);
    return bytes;
  }

  async #gather(pieces: AsyncIterable<Uint8Array>, claim: Claim): Promise<Uint8Array> {
    const parts: Uint8Array[] = [];
    let size = 0;
    for await (const piece of pieces) {
      this.#take(piece.length, (size += piece.length), claim);
      parts.push(piece);
    }
    return concatenate(parts);
  }

  #take(more: number, size: number, claim: Claim): void {
    this.#checkRoom(more, size, claim);
    claim.bytes += more;
    this.#pendingBytes += more;
  }

  /** A request that is alone always has room. */
  #checkRoom(more: number, size: number, claim: Claim): void {
    const { maxBodyBytes, maxPendingBytes } = this.#settings;
    if (size > maxBodyBytes)
      throw new TenonError("LIMIT_EXCEEDED", `The body has more than this server's limit of ${maxBodyBytes} bytes`);
    if (this.#pendingBytes + more > maxPendingBytes && this.#pendingBytes > claim.bytes)
      throw new TenonError("QUEUE_FULL", `The requests that wait would hold more than ${maxPendingBytes} bytes`);
  }
}

/** Leaving early does not cancel the body, at which some hosts drop the connection before the refusal is sent. */
async function* piecesOf({ body }: Request): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) yield next.value;
}

function rethrow(error: unknown, what: string): never {
  throw error instanceof TenonError ? error : invalid(`${what}: ${messageOf(error)}`);
}
