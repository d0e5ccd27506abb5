// The files of `tenon detect --draw`.
import { writeFileSync } from "node:fs";
import { extname, join, parse } from "node:path";
import { type FlagValues, UsageError } from "./command.ts";
import { Saver } from "./saving.ts";

/** A PNG's signature and its first chunk take this many bytes. */
const PNG_HEADER_BYTES = 33;
/** This chunk of text, with its length and its checksum, tells a drawing from the user's own pictures. */
const MARK = "\0\0\0\x15tEXtSoftware\0tenon detect\xdb\x0d\xdf\x7b";

/** Gives the file to draw each image into. No two are the same. */
function namesFor(target: string, images: readonly string[]): Map<string, string> {
  const isOneFile = extname(target).toLowerCase() === ".png";
  if (isOneFile ? images.length > 1 : /\.(jpe?g|webp|gif|bmp|tiff?|avif)$/i.test(target))
    throw new UsageError("--draw takes a .png file for one image, or a folder for any number");
  const counts = new Map<string, number>();
  const names = new Set<string>();
  function freeName(stem: string): string {
    const count = (counts.get(stem) ?? 0) + 1;
    counts.set(stem, count);
    const name = count > 1 ? `${stem}-${count}.png` : `${stem}.png`;
    // Some file systems ignore case.
    if (names.has(name.toLowerCase())) return freeName(stem);
    names.add(name.toLowerCase());
    return name;
  }
  return new Map(images.map((file) => [file, isOneFile ? target : join(target, freeName(parse(file).name))]));
}

/** Checks every file first. What it returns saves an image's drawing, and gives that file's name. */
export function drawingSaver(
  [model, ...images]: readonly string[],
  flags: FlagValues,
): (image: string, png: Uint8Array) => Promise<string> {
  const [names, saver] = [namesFor(flags.draw as string, images), new Saver(flags, [model, ...images])];
  for (const name of names.values()) saver.check(name, ({ start }) => start.startsWith(MARK, PNG_HEADER_BYTES));
  return async (image, png) => {
    const name = names.get(image) as string;
    const pieces = [png.subarray(0, PNG_HEADER_BYTES), Buffer.from(MARK, "latin1"), png.subarray(PNG_HEADER_BYTES)];
    await saver.save(name, (descriptor) => writeFileSync(descriptor, Buffer.concat(pieces)));
    return name;
  };
}
