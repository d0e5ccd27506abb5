// Reads a FlatBuffer that may be damaged, a field at a time, so that a model's weights are never read.
import type { ReadAt } from "../../../base/pieces.ts";
import { checkPartSize, LARGEST_PART } from "./statement.ts";

/** Tables can share their children, so a small buffer could otherwise take for ever. A read costs at least this. */
const [BUDGET, LEAST_COST] = [4 * LARGEST_PART, 512];

type View = (offset: number, length: number) => DataView;

/** A table's fields go by their places in its schema. One that is absent is 0, undefined or an empty list. */
export class Table {
  readonly #view: View;
  readonly #start: number;

  /** `pointer` is where the offset to the table is. */
  private constructor(view: View, pointer: number) {
    this.#view = view;
    this.#start = pointer + view(pointer, 4).getUint32(0, true);
  }

  static root(read: ReadAt, size: number): Table {
    let spent = 0;
    return new Table((offset, length) => {
      if (offset < 0 || offset + length > size) throw new Error("it is damaged: an offset leads outside it");
      checkPartSize(length);
      if ((spent += Math.max(length, LEAST_COST)) > BUDGET) throw new Error("it has too many entries");
      const bytes = read(offset, length);
      return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    }, 0);
  }

  byte(field: number): number {
    return this.#scalar(field, 1)?.getUint8(0) ?? 0;
  }

  integer(field: number): number {
    return this.#scalar(field, 4)?.getUint32(0, true) ?? 0;
  }

  long(field: number): number {
    return Number(this.#scalar(field, 8)?.getBigUint64(0, true) ?? 0);
  }

  float(field: number): number {
    return shortestFloat(this.#scalar(field, 4)?.getFloat32(0, true) ?? 0);
  }

  bytes(field: number, itemSize = 1): Uint8Array {
    const { start, count } = this.#vector(field);
    const { buffer, byteOffset, byteLength } = this.#view(start, count * itemSize);
    return new Uint8Array(buffer, byteOffset, byteLength);
  }

  text(field: number): string | undefined {
    return new TextDecoder().decode(this.bytes(field)) || undefined;
  }

  integers(field: number): number[] {
    return this.#items(field, (at) => this.#view(at, 4).getUint32(0, true));
  }

  floats(field: number): number[] {
    return this.#items(field, (at) => shortestFloat(this.#view(at, 4).getFloat32(0, true)));
  }

  table(field: number): Table | undefined {
    const at = this.#place(field);
    return at ? new Table(this.#view, at) : undefined;
  }

  tables(field: number): Table[] {
    return this.#items(field, (at) => new Table(this.#view, at));
  }

  tableAt(field: number, index: number): Table | undefined {
    const { start, count } = this.#vector(field);
    return index < count ? new Table(this.#view, start + 4 * index) : undefined;
  }

  /** It is 0 for a field that is absent. */
  #place(field: number): number {
    const layout = this.#start - this.#view(this.#start, 4).getInt32(0, true);
    const slot = 4 + 2 * field;
    const offset = slot < this.#view(layout, 2).getUint16(0, true) && this.#view(layout + slot, 2).getUint16(0, true);
    return offset ? this.#start + offset : 0;
  }

  #scalar(field: number, size: number): DataView | undefined {
    const at = this.#place(field);
    return at ? this.#view(at, size) : undefined;
  }

  #vector(field: number): { start: number; count: number } {
    const pointer = this.#place(field);
    if (!pointer) return { start: 0, count: 0 };
    const at = pointer + this.#view(pointer, 4).getUint32(0, true);
    return { start: at + 4, count: this.#view(at, 4).getUint32(0, true) };
  }

  #items<T>(field: number, read: (at: number) => T): T[] {
    const { start, count } = this.#vector(field);
    const items: T[] = [];
    for (let index = 0; index < count; index++) items.push(read(start + 4 * index));
    return items;
  }
}

/** Gives the 0.3 that its author wrote, for the float32 0.30000001192092896. */
function shortestFloat(value: number): number {
  const short = Number(value.toPrecision(6));
  return Math.fround(short) === value ? short : value;
}
