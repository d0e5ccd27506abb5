// Where a server describes no inputs or no outputs, the caller's own tensors stand in for the description.
import { checkOptions, isRecord } from "../../../base/check.ts";
import { invalid, show } from "../../../base/error.ts";
import type { TensorInfo } from "../../model/info.ts";
import type { DType } from "../../tensor/dtype.ts";
import { isMap } from "../../tensor/packed.ts";
import { contentsOf } from "../../tensor/tensor.ts";
import { type Port, Ports } from "../ports.ts";
import { RequestReader, RUN_OPTIONS } from "../reader.ts";
import type { Request } from "../runner.ts";

type Role = "Input" | "Output";

export function serverPorts(
  role: Role,
  infos: readonly Omit<TensorInfo, "index">[],
  defaults?: readonly TensorInfo[],
): Ports {
  const numbered = infos.map((info, index) => ({ ...info, index }));
  return new Ports(role, numbered, { defaults, isOnServer: true });
}

/** The port takes any shape. */
export function portFor(role: Role, info: { name: string; dtype: DType }): Port {
  return serverPorts(role, [info]).list[0];
}

function guessInput(name: unknown, value: unknown): { name: string; dtype: DType } {
  const dtype = contentsOf(value)?.dtype;
  if (typeof name === "string" && dtype) return { name, dtype };
  throw invalid(
    `The server does not describe the model's inputs, so each needs a name and a Tensor, got ${show(name)} and ${show(value)}`,
  );
}

function guessInputs(feeds: unknown): Ports {
  const entries = isMap(feeds) ? [...feeds] : Array.isArray(feeds) ? [...feeds.entries()] : Object.entries(feeds ?? {});
  const infos = entries.map(([name, value]) => guessInput(name, value));
  return serverPorts("Input", infos);
}

/** These are the outputs that a run's options name. The answer says what their types really are. */
function guessOutputs({ outputs, into }: Record<string, unknown>): Ports {
  const targets = new Map(isRecord(into) ? Object.entries(into) : []);
  const infos = [...new Set([...(Array.isArray(outputs) ? outputs : []), ...targets.keys()])].map((name) => {
    if (typeof name === "string") return { name, dtype: contentsOf(targets.get(name))?.dtype ?? "float32" };
    throw invalid(`The server does not describe the model's outputs, so they go by name, got ${show(name)}`);
  });
  return serverPorts("Output", infos);
}

/** This makes up the missing ports for each call, and leaves the reading to an ordinary reader. */
export class GuessingReader extends RequestReader {
  override read(feeds: unknown, options: unknown): Request {
    const given = checkOptions(options, RUN_OPTIONS, "run");
    const inputs = this.inputs.list.length > 0 ? this.inputs : guessInputs(feeds);
    const outputs = this.outputs.list.length > 0 ? this.outputs : guessOutputs(given);
    return new RequestReader(inputs, outputs).read(feeds, options);
  }

  override inputFor(key: unknown, value: unknown): Port {
    return this.inputs.list.length > 0 ? this.inputs.get(key) : portFor("Input", guessInput(key, value));
  }
}
