// Reads requests' bodies, within the limits for one and for all together.
import { Buffer } from "node:buffer";
import { createGunzip, createInflate } from "node:zlib";
import { invalid, messageOf, show, TenonError } from "../base/error.ts";
import { Body } from "./body.ts";
import type { Budget, Claim, DropCause } from "./budget.ts";
import type { Connection } from "./connection.ts";
import type { Settings } from "./options.ts";
import { LAST_REPLY, Refusal, stopping } from "./replies.ts";
import { nextTurn } from "./slices.ts";

const INFLATED_PIECE = 256 * 1024;
const INFLATERS = new Map([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
]);

export class Intake {
  readonly #settings: Settings;
  readonly #budget: Budget;

  constructor(settings: Settings, budget: Budget) {
    this.#settings = settings;
    this.#budget = budget;
  }

  /** The claim must be released, even if this fails. */
  read(headers: Headers, connection: Connection, claim: Claim): Promise<Body> {
    const encoding = headers.get("content-encoding")?.toLowerCase() || "identity";
    const createInflater = INFLATERS.get(encoding);
    if (!createInflater && encoding !== "identity")
      throw new Refusal(415, "UNSUPPORTED", `A body can be encoded by gzip or deflate, not by ${show(encoding)}`);
    const declared = Number(headers.get("content-length"));
    if (declared > 0) {
      this.#checkSize(declared);
      this.#budget.makeRoom(claim, declared);
    }
    const sent = this.#receive(connection, new Body(declared > 0 ? declared : this.#settings.maxBodyBytes), claim);
    return createInflater ? sent.then((body) => this.#inflate(body, createInflater, encoding, claim)) : sent;
  }

  #receive(connection: Connection, body: Body, claim: Claim): Promise<Body> {
    return new Promise((resolve, reject) => {
      let isOver = false;
      const fail = (error: unknown): void => {
        if (isOver) return;
        isOver = true;
        body.free();
        reject(asTenonError(error, "The body did not arrive whole"));
      };
      this.#budget.startTransfer(claim, true, (cause) => fail(this.#refusalFor(cause)));
      connection.receive({
        onPiece: (piece) => {
          if (isOver) return false;
          try {
            this.#append(body, piece, claim);
            if (piece.length > 0) claim.noteProgress(piece.length);
          } catch (error) {
            fail(error);
          }
          return !isOver;
        },
        onEnd: () => {
          isOver = true;
          this.#budget.endTransfer(claim);
          resolve(body);
        },
        onError: fail,
      });
    });
  }

  async #inflate(sent: Body, create: typeof createGunzip, encoding: string, claim: Claim): Promise<Body> {
    const [{ bytes }, body] = [sent, new Body(this.#settings.maxBodyBytes)];
    const inflater = create({ chunkSize: INFLATED_PIECE }).end(
      Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
    );
    try {
      for await (const piece of inflater) {
        this.#append(body, piece, claim);
        if (body.size >= INFLATED_PIECE) await nextTurn();
      }
      return body;
    } catch (error) {
      body.free();
      throw asTenonError(error, `The body is not in ${encoding}`);
    }
  }

  #append(body: Body, piece: Uint8Array, claim: Claim): void {
    this.#checkSize(body.size + piece.length);
    this.#budget.take(claim, piece.length);
    body.append(piece);
  }

  #checkSize(size: number): void {
    const { maxBodyBytes } = this.#settings;
    if (size > maxBodyBytes)
      throw new TenonError("LIMIT_EXCEEDED", `The body has more than this server's limit of ${maxBodyBytes} bytes`);
  }

  #refusalFor(cause: DropCause): Refusal {
    if (cause === "stopping") return stopping();
    if (cause === "stalled")
      return new Refusal(408, "TIMEOUT", `No more of the body came for ${this.#settings.stallTimeout} ms`, LAST_REPLY);
    const message = "The body came too slowly while other requests needed the memory that it held";
    return new Refusal(429, "QUEUE_FULL", message, { "retry-after": "1" });
  }
}

function asTenonError(error: unknown, what: string): TenonError {
  return error instanceof TenonError ? error : invalid(`${what}: ${messageOf(error)}`);
}
