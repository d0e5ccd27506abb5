// All that Tenon says on stderr goes through here, so that a full disk or a closed pipe costs only the message.
import { fs } from "./builtins.ts";

/** A reader that has stopped reading costs no more memory than this. */
const MOST_UNREAD_BYTES = 1 << 22;

const ignore = (): void => {};

/** The stream's error event follows, and would end the process if nothing listened. */
function onWritten(error?: Error | null): void {
  if (error) process.stderr.off("error", ignore).on("error", ignore);
}

export function writeToStderr(text: string): void {
  try {
    const { stderr } = process;
    // A Worker's stream in Node is piped to the main thread's, whose failure could not be caught from here.
    if (stderr.fd === undefined) fs().writeSync(2, text);
    else if (stderr.writableLength < MOST_UNREAD_BYTES) stderr.write(text, onWritten);
  } catch {
    // There is nowhere left to say it.
  }
}
