// Writes the container that container.ts reads.
import { crypto } from "../../base/builtins.ts";
import { checkOptions } from "../../base/check.ts";
import { invalid, showAll, TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, type Task } from "../../base/task.ts";
import { AT, checksumOf, type Entry, Secret, TAG_BYTES, VERSION } from "./container.ts";
import { isEncrypted, MAGIC } from "./encryption.ts";
import { fileNameOf, type Inventory, sourcesOf, takeInventory } from "./inventory.ts";
import { type ModelSource, partsOf, toModel } from "./model.ts";
import { checkFileSize, readPieces } from "./source.ts";

export function entriesOf({ files, given, beside }: Inventory): Entry[] {
  const roles = ["model", "weights"] as const;
  return [
    ...files.map((file, at): Entry => ({ role: roles[at], name: fileNameOf(file) ?? roles[at], size: file.size })),
    ...[...given, ...beside].map(([name, { size }]): Entry => ({ role: "external", name, size })),
  ];
}

function checkWhole({ files: [first, second], format, missing }: Inventory): void {
  if (isEncrypted(first)) throw invalid(`${first.label} is encrypted already`);
  if (format?.backends.length === 0 && !format.extensions)
    throw new TenonError("INVALID_MODEL", `Cannot encrypt ${first.label}: it is ${format.title}, not a model`);
  if (format?.second?.need === "usually" && first.path && !second)
    writeLog(
      "warning",
      `${first.label} is encrypted without weights, since no ${format.second.extension} file is beside it`,
    );
  if (missing.length > 0)
    throw new TenonError(
      "INVALID_MODEL",
      `Cannot encrypt ${first.label}: it keeps its weights in ${showAll(missing)}, which must be in its folder or be given as externalData`,
    );
}

/** Gives `write` the container, piece by piece. */
export function* encrypt(inventory: Inventory, secret: Secret, write: (piece: Uint8Array) => void): Task<void> {
  checkWhole(inventory);
  const sources = sourcesOf(inventory);
  const list = Buffer.from(`    ${JSON.stringify(entriesOf(inventory))}`);
  list.writeUInt32LE(list.length - 4);
  const length = sources.reduce((total, { size }) => total + size, list.length);
  checkFileSize(AT.payload + length + TAG_BYTES, sources[0].label, "A model that large cannot be encrypted");

  const header = Buffer.alloc(AT.payload);
  header.write(MAGIC);
  header.writeUInt32LE(VERSION, AT.version);
  header.set(crypto().randomBytes(AT.keyCheck - AT.salt), AT.salt);
  const { key, check } = yield* secret.derive(header.subarray(AT.salt, AT.nonce));
  header.set(check, AT.keyCheck);
  header.writeBigUInt64LE(BigInt(length), AT.length);
  header.set(checksumOf(header), AT.checksum);

  const cipher = crypto().createCipheriv("aes-256-gcm", key, header.subarray(AT.nonce, AT.keyCheck)).setAAD(header);
  write(header);
  write(cipher.update(list));
  for (const source of sources) yield* readPieces(source, (piece) => write(cipher.update(piece)));
  write(cipher.final());
  write(cipher.getAuthTag());
}

export function findFiles(source: ModelSource): Promise<Inventory> {
  const model = partsOf(toModel(source));
  return runTask(takeInventory(model, undefined, new AbortController().signal));
}

export async function encryptToBytes(source: ModelSource, options: unknown): Promise<Uint8Array> {
  const secret = new Secret(checkOptions(options, ["key"], "encryptModel").key, "key");
  const pieces: Uint8Array[] = [];
  await runTask(encrypt(await findFiles(source), secret, (piece) => pieces.push(piece)));
  return new Uint8Array(Buffer.concat(pieces));
}
