// BMP files, which sharp does not read. bmp-ts decodes them; this corrects its levels and applies the alpha.
import { decode } from "bmp-ts";

/** Offsets in the file. */
const [HEADER_SIZE, WIDTH, HEIGHT, DEPTH, COMPRESSION, COLOURS, MASKS] = [14, 18, 22, 28, 30, 46, 54];
const [SHORTEST_HEADER, SHORTEST_WITH_ALPHA] = [40, 56];
const HEADER_SIZES = [SHORTEST_HEADER, 52, SHORTEST_WITH_ALPHA, 108, 124];
const [PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS, ALPHA_BIT_FIELDS] = [0, 1, 2, 3, 6];

/** Red, green, blue and alpha, where a file states none. */
const USUAL_MASKS: Readonly<Record<number, number[]>> = {
  16: [0x7c00, 0x3e0, 0x1f, 0],
  32: [0xff0000, 0xff00, 0xff, 0],
};

export const isBmp = (bytes: Uint8Array): boolean => bytes[0] === 0x42 && bytes[1] === 0x4d;

/** bmp-ts reads the masks and the palette unchecked, and takes any compression that it lacks for none. */
function checkHeader(file: Buffer): void {
  const [size, compression, colours] = [HEADER_SIZE, COMPRESSION, COLOURS].map((at) => file.readUInt32LE(at));
  const depth = file.readUInt16LE(DEPTH);
  if (!HEADER_SIZES.includes(size)) throw new Error(`no BMP header that is read has ${size} bytes; save it as PNG`);
  const runs = depth === 8 ? RUNS_OF_8 : depth === 4 ? RUNS_OF_4 : PLAIN;
  if (![PLAIN, runs, BIT_FIELDS, ALPHA_BIT_FIELDS].includes(compression))
    throw new Error(`BMP's compression ${compression} is not read at ${depth} bits; save it as PNG`);
  const masks = compression === ALPHA_BIT_FIELDS ? 4 : compression === BIT_FIELDS ? 3 : 0;
  const palette = colours || (depth <= 8 ? 2 ** depth : 0);
  if (file.length < Math.max(HEADER_SIZE + size, MASKS + 4 * masks) + 4 * palette)
    throw new Error("its BMP header or palette is cut short");
}

export function sizeOfBmp(file: Buffer): { width: number; height: number } {
  if (file.length < MASKS) throw new Error("its BMP header is cut short");
  if (file.readUInt32LE(HEADER_SIZE) < SHORTEST_HEADER) throw new Error("OS/2's BMP is not supported; save it as PNG");
  checkHeader(file);
  return { width: file.readInt32LE(WIDTH), height: Math.abs(file.readInt32LE(HEIGHT)) };
}

/** bmp-ts uses a long header's masks even where the format says to ignore them, so the usual ones are written in. */
function settleMasks(file: Buffer): number[] {
  const usual = USUAL_MASKS[file.readUInt16LE(DEPTH)];
  if (!usual) return USUAL_MASKS[32];
  const [headerSize, compression] = [file.readUInt32LE(HEADER_SIZE), file.readUInt32LE(COMPRESSION)];
  const hasAlpha = headerSize >= SHORTEST_WITH_ALPHA || compression === ALPHA_BIT_FIELDS;
  return usual.map((mask, channel) => {
    const at = MASKS + 4 * channel;
    if (channel === 3) return hasAlpha ? file.readUInt32LE(at) : 0;
    if (compression === BIT_FIELDS || compression === ALPHA_BIT_FIELDS) return file.readUInt32LE(at);
    if (headerSize > SHORTEST_HEADER) file.writeUInt32LE(mask, at);
    return mask;
  });
}

/** bmp-ts widens a short field with zeros, which makes a 5-bit white 248. */
function gainOf(mask: number): number {
  const steps = mask / ((mask & -mask) >>> 0);
  return steps < 255 ? 255 / (256 - 256 / (steps + 1)) : 1;
}

/** RGB, over white. It writes to `file`. */
export function decodeBmp(file: Buffer): Uint8Array {
  const masks = settleMasks(file);
  const gains = masks.map(gainOf);
  const { data } = decode(file, { toRGBA: true, maxResolutionInMP: Number.POSITIVE_INFINITY });
  // Many programs declare an alpha and leave it 0.
  const hasAlpha = masks[3] !== 0 && data.some((level, at) => at % 4 === 3 && level > 0);
  const rgb = new Uint8Array((data.length / 4) * 3);
  for (let from = 0, to = 0; from < data.length; from += 4) {
    const opacity = hasAlpha ? (data[from + 3] * gains[3]) / 255 : 1;
    for (let channel = 0; channel < 3; channel++)
      rgb[to++] = Math.round(data[from + channel] * gains[channel] * opacity + 255 * (1 - opacity));
  }
  return rgb;
}
