// What the server needs of a request's connection. A listener may know a quicker way than the standard's.
import { TenonError } from "../base/error.ts";
import { nextTurn } from "./slices.ts";

const READ_IN_A_TURN = 2 * 1024 * 1024;

export interface Receiver {
  /** Returns false if it wants no more. */
  onPiece(piece: Uint8Array): boolean;
  onEnd(): void;
  onError(error: unknown): void;
}

export interface Connection {
  /** Passes on the request's body as it arrives. */
  receive(receiver: Receiver): void;
  /** Is told that an answer will be sent in pieces, and returns how to close the connection in the middle of it. */
  startAnswer(stream: ReadableStreamDefaultController): () => void;
  /** A connection has this where the request's signal can miss that the client has left. It may learn so late. */
  hasLeft?(): boolean;
}

export class StandardConnection implements Connection {
  protected readonly request: Request;

  constructor(request: Request) {
    this.request = request;
  }

  startAnswer(stream: ReadableStreamDefaultController): () => void {
    return () => stream.error(new TenonError("TIMEOUT", "An answer was dropped, since its client did not read it"));
  }

  /** Leaving early does not cancel the body, at which some hosts drop the connection before the refusal is sent. */
  async receive(receiver: Receiver): Promise<void> {
    try {
      const reader = this.request.body?.getReader();
      let readThisTurn = 0;
      for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
        if (!receiver.onPiece(next.value)) return;
        // A host may give a quick client's pieces one after another, with no turn of the event loop between them.
        if ((readThisTurn += next.value.length) < READ_IN_A_TURN) continue;
        readThisTurn = 0;
        await nextTurn();
      }
      receiver.onEnd();
    } catch (error) {
      receiver.onError(error);
    }
  }
}
