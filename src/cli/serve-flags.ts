// The flags of `tenon serve`, as the manager's descriptions and the handler's options.
import type { ManagerConfig, ModelDescription } from "../api/descriptions/model.ts";
import { messageOf } from "../base/error.ts";
import { decodeText } from "../base/text.ts";
import type { HandlerOptions } from "../server/options.ts";
import { type Flag, type FlagValues, numberFlag, readFile, UsageError } from "./command.ts";
import { configOf, MODEL_FLAGS } from "./model.ts";

export const SERVE_FLAGS: Readonly<Record<string, Flag>> = {
  model: { value: "NAME=PATH", repeats: true, help: "a model to serve; repeat it for more" },
  port: { value: "N", help: "8000 by default; 0 takes a free one" },
  host: { value: "ADDRESS", help: "127.0.0.1 by default; 0.0.0.0 is every interface" },
  "token-file": { value: "FILE", help: "a file with the bearer token that clients need; or set TENON_TOKEN" },
  "allow-host": { value: "NAME", repeats: true, help: "a name to answer to, beyond localhost and IP addresses" },
  "allow-origin": { value: "ORIGIN", repeats: true, help: "a site whose pages may call the server" },
  weights: { value: "[NAME=]FILE", repeats: true, help: "the second file. This and the next seven can name one model" },
  inputs: {
    value: "[NAME=]JSON",
    repeats: true,
    help: 'declares inputs as a Model does: {"x":{"shape":[1,3,224,224]}}',
  },
  outputs: { value: "[NAME=]JSON", repeats: true, help: "declares outputs in the same way" },
  "model-version": { value: "[NAME=]TEXT", repeats: true, help: "what /versions/ must be followed by" },
  "max-batch": { value: "[NAME=]N", repeats: true, help: "merge requests, up to this many rows" },
  "max-delay": { value: "[NAME=]MS", repeats: true, help: "how long a request may wait for others to merge with" },
  instances: { value: "[NAME=]N", repeats: true, help: "how many runs can happen at once" },
  "queue-limit": { value: "[NAME=]N", repeats: true, help: "how many requests can wait; 2048 by default" },
  inexact: { value: "NAME", repeats: true, help: "merge this model's requests even if that changes their answers" },
  timeout: { value: "MS", help: "the longest that a request may be queued and run" },
  "stall-timeout": { value: "MS", help: "drop a body or an answer with no progress for this long; 20000 by default" },
  "max-body-bytes": { value: "N", help: "of one request; 256 MiB by default" },
  "max-tensor-bytes": { value: "N", help: "of one input; as for a body by default" },
  "max-pending-bytes": { value: "N", help: "of all bodies and unread answers; 8 largest bodies by default" },
  "drain-delay": { value: "MS", help: "after SIGTERM, how long to go on accepting while not ready; 0 by default" },
  "drain-timeout": { value: "MS", help: "after that, how long to wait for what was accepted; 30000 by default" },
  ...MODEL_FLAGS,
};

/** A path, a URL or JSON may hold "=" too, but not straight after what could be a name. */
function splitName(text: string): [name: string | undefined, value: string] {
  const [, name, value] = /^([^=/\\:[{]+)=(.*)$/s.exec(text) ?? [];
  return name === undefined ? [undefined, text] : [name, value];
}

const PER_MODEL = [
  "weights",
  "inputs",
  "outputs",
  "model-version",
  "max-batch",
  "max-delay",
  "instances",
  "queue-limit",
];

/** A value that names the model wins over one that names none. */
function flagsOfModel(flags: FlagValues, name: string, names: readonly string[]): FlagValues {
  const entries = PER_MODEL.map((flag) => {
    const given = ((flags[flag] ?? []) as string[]).map(splitName);
    const [stray] = given.find(([own]) => own !== undefined && !names.includes(own)) ?? [];
    if (stray) throw new UsageError(`--${flag} names "${stray}", which no --model does`);
    return [flag, (given.findLast(([own]) => own === name) ?? given.findLast(([own]) => own === undefined))?.[1]];
  });
  return Object.fromEntries(entries);
}

function declarationsFlag(flags: FlagValues, name: "inputs" | "outputs"): ModelDescription["inputs"] {
  try {
    return flags[name] === undefined ? undefined : JSON.parse(flags[name] as string);
  } catch (error) {
    throw new UsageError(
      `--${name} must be JSON, such as {"x":{"shape":[1,128],"dtype":"int64"}}: ${messageOf(error)}`,
    );
  }
}

function describe(name: string, path: string, flags: FlagValues, inexact: boolean): ModelDescription {
  const maxBatch = numberFlag(flags, "max-batch", "whole");
  const maxDelay = flags["max-delay"] === "0" ? 0 : numberFlag(flags, "max-delay", "any");
  if (maxDelay !== undefined && !maxBatch) throw new UsageError(`--max-delay needs --max-batch for "${name}" too`);
  if (inexact && !maxBatch) throw new UsageError(`--inexact needs --max-batch for "${name}" too`);
  return {
    name,
    path,
    subPath: flags.weights as string | undefined,
    inputs: declarationsFlag(flags, "inputs"),
    outputs: declarationsFlag(flags, "outputs"),
    version: flags["model-version"] as string | undefined,
    batching: maxBatch ? { maxBatch, maxDelay, inexact } : undefined,
    instances: numberFlag(flags, "instances", "whole"),
    queueLimit: numberFlag(flags, "queue-limit", "whole"),
  };
}

export function modelsOf(flags: FlagValues): ModelDescription[] {
  const models = ((flags.model ?? []) as string[]).map((text) => {
    const [name, path] = splitName(text);
    if (name && path) return { name, path };
    throw new UsageError(`--model takes NAME=PATH, got "${text}"`);
  });
  if (models.length === 0) throw new UsageError("serve needs --model NAME=PATH");
  const names = models.map(({ name }) => name);
  const inexact = (flags.inexact ?? []) as string[];
  const stray = inexact.find((name) => !names.includes(name));
  if (stray !== undefined) throw new UsageError(`--inexact names "${stray}", which no --model does`);
  return models.map(({ name, path }) => describe(name, path, flagsOfModel(flags, name, names), inexact.includes(name)));
}

export function managerConfigOf(flags: FlagValues): ManagerConfig {
  // A server that says that it is ready should not have to load first.
  return { maxIdleTime: Number.POSITIVE_INFINITY, ...configOf(flags) };
}

function tokenOf(flags: FlagValues): string | undefined {
  const file = flags["token-file"] as string | undefined;
  if (file === undefined) return process.env.TENON_TOKEN?.trim();
  return decodeText(readFile(file, "the token in")).trim();
}

export function handlerOptionsOf(flags: FlagValues, isLoopback: boolean): HandlerOptions {
  return {
    token: tokenOf(flags),
    // Whoever opens the server to a network expects its names there to work.
    allowedHosts: (flags["allow-host"] as string[] | undefined) ?? (isLoopback ? [] : ["*"]),
    allowedOrigins: flags["allow-origin"] as string[] | undefined,
    maxBodyBytes: numberFlag(flags, "max-body-bytes", "whole"),
    maxTensorBytes: numberFlag(flags, "max-tensor-bytes", "whole"),
    maxPendingBytes: numberFlag(flags, "max-pending-bytes", "whole"),
    timeout: numberFlag(flags, "timeout", "whole"),
    stallTimeout: numberFlag(flags, "stall-timeout", "whole"),
  };
}
