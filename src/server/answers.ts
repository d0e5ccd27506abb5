// Sends an inference's outputs. A long answer is written in turns, counted, and given to the host as the client reads it.
import { MAX_VALUES, tooManyValues } from "../api/protocol/json.ts";
import { type Fields, JSON_LENGTH, type NamedTensor, writeMessage } from "../api/protocol/message.ts";
import { DATATYPES, elementSize, toBinary, toJson } from "../api/protocol/values.ts";
import type { TensorData } from "../api/tensor/dtype.ts";
import { show } from "../base/error.ts";
import { type Budget, Claim } from "./budget.ts";
import type { Connection } from "./connection.ts";
import { nextTurn } from "./slices.ts";

export interface Answer {
  readonly about: { readonly id: string | undefined } & Fields;
  readonly outputs: readonly NamedTensor[];
  readonly isBinary: (name: string) => boolean;
  /** If so, the run has changed a state, so the answer may not be refused for lack of room. */
  readonly isOwed: boolean;
  /** Frees the outputs. */
  close(): void;
}

/** An answer of up to this size is handed over whole, since a socket's own buffer takes it. */
const SHORT_ANSWER = 64 * 1024;
const SENT_PIECE = 128 * 1024;
const SENT_IN_A_TURN = 16 * SENT_PIECE;
const VALUES_IN_A_TURN = 8192;
/** About the most that a number takes in JSON. */
const NUMBER_TEXT = 20;

const encoder = new TextEncoder();

function sizeOf({ dtype, data }: NamedTensor): number {
  const least = data.length * elementSize(dtype);
  return dtype === "string" ? (data as string[]).reduce((total, text) => total + text.length, least) : least;
}

function isShort({ about, outputs, isBinary }: Answer): boolean {
  let size = about.id?.length ?? 0;
  for (const output of outputs)
    size += output.dtype === "string" || isBinary(output.name) ? sizeOf(output) : output.data.length * NUMBER_TEXT;
  return size <= SHORT_ANSWER;
}

/** Gives the same text as `writeMessage`, a slice at a time, and adds the binary tensors' bytes to `binary`. */
function* writeJson({ about, outputs, isBinary }: Answer, binary: Uint8Array[]): Generator<string> {
  let text = `${JSON.stringify(about).slice(0, -1)},"outputs":[`;
  for (const [index, { name, dtype, dims, data }] of outputs.entries()) {
    const what = `Output ${show(name)}`;
    text += `${index > 0 ? "," : ""}${JSON.stringify({ name, datatype: DATATYPES[dtype], shape: dims }).slice(0, -1)}`;
    if (isBinary(name)) {
      const bytes = toBinary(data, dtype, what);
      binary.push(bytes);
      text += `,"parameters":{"binary_data_size":${bytes.length}}}`;
      continue;
    }
    text += ',"data":[';
    for (let at = 0; at < data.length; at += VALUES_IN_A_TURN) {
      if (at > 0) text = ",";
      yield text + toJson(data.slice(at, at + VALUES_IN_A_TURN) as TensorData, dtype, what).slice(1, -1);
      text = "";
    }
    text += "]}";
  }
  yield `${text}]}`;
}

/** `parts` is emptied. `onOver` is called once, when they have all been read or the client is gone or dropped. */
function streamOf(parts: Uint8Array[], claim: Claim, budget: Budget, connection: Connection, onOver: () => void) {
  let [index, offset, sentThisTurn, isOver] = [0, 0, 0, false];
  const end = (): void => {
    if (isOver) return;
    isOver = true;
    parts.length = 0;
    budget.release(claim);
    onOver();
  };
  const source = {
    start(stream: ReadableStreamDefaultController) {
      const cut = connection.startAnswer(stream);
      budget.startTransfer(claim, false, () => {
        end();
        cut();
      });
    },
    async pull(stream: ReadableStreamDefaultController) {
      if (sentThisTurn >= SENT_IN_A_TURN) {
        sentThisTurn = 0;
        await nextTurn();
      }
      if (isOver) return;
      // The host may keep a piece after the tensors have been freed, so it gets a copy.
      const piece = new Uint8Array(parts[index].subarray(offset, (offset += SENT_PIECE)));
      if (offset >= parts[index].length) [index, offset] = [index + 1, 0];
      sentThisTurn += piece.length;
      claim.noteProgress(piece.length);
      stream.enqueue(piece);
      if (index < parts.length) return;
      stream.close();
      end();
    },
    cancel: end,
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

async function sendLong(
  answer: Answer,
  budget: Budget,
  connection: Connection,
  signal: AbortSignal,
): Promise<Response> {
  const { outputs, isBinary, isOwed } = answer;
  const claim = new Claim();
  const take = (bytes: number) => (isOwed ? budget.takeRegardless(claim, bytes) : budget.take(claim, bytes));
  const lengthOf = (parts: readonly { length: number }[]) => parts.reduce((total, { length }) => total + length, 0);
  try {
    if (lengthOf(outputs.filter(({ name }) => !isBinary(name)).map(({ data }) => data)) > MAX_VALUES)
      throw tooManyValues();
    take(outputs.reduce((total, output) => total + sizeOf(output), 0));
    const json: Uint8Array[] = [];
    const binary: Uint8Array[] = [];
    for (const text of writeJson(answer, binary)) {
      const bytes = encoder.encode(text);
      take(bytes.length);
      json.push(bytes);
      if (text.length >= VALUES_IN_A_TURN) await nextTurn();
      if (signal.aborted) throw signal.reason;
    }
    const headers: Record<string, string> = { "content-type": "application/json" };
    if (binary.length > 0) {
      // Spaces align the first tensor, which saves its reader a copy.
      json.push(encoder.encode(" ".repeat(-lengthOf(json) & 7)));
      headers["content-type"] = "application/octet-stream";
      headers[JSON_LENGTH] = `${lengthOf(json)}`;
    }
    const parts = [...json, ...binary].filter(({ length }) => length > 0);
    headers["content-length"] = `${lengthOf(parts)}`;
    return new Response(streamOf(parts, claim, budget, connection, answer.close), { headers });
  } catch (error) {
    budget.release(claim);
    answer.close();
    throw error;
  }
}

/** Closes the answer when it is done with it. */
export function send(
  answer: Answer,
  budget: Budget,
  connection: Connection,
  signal: AbortSignal,
): Response | Promise<Response> {
  if (!isShort(answer)) return sendLong(answer, budget, connection, signal);
  try {
    const { body, headers } = writeMessage(answer.about, "outputs", answer.outputs, answer.isBinary);
    return new Response(body, { headers });
  } finally {
    answer.close();
  }
}
