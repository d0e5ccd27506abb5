// The part of TFLite's metadata FlatBuffer that Tenon uses, as plain data. The numbers are its fields' places.
import { Table } from "../../model/metadata/flatbuffer.ts";

export const FILE_TYPE = { axisLabels: 2, valueLabels: 3, calibration: 4 } as const;

export interface AssociatedFile {
  readonly name: string;
  readonly type: number;
  readonly locale: string | undefined;
}

export interface TensorMetadata {
  readonly name: string | undefined;
  readonly files: readonly AssociatedFile[];
  readonly image?: { readonly isRgb: boolean; readonly width: number; readonly height: number };
  readonly box?: { readonly order: readonly number[]; readonly hasEdges: boolean; readonly isNormalized: boolean };
  readonly normalization?: { readonly mean: readonly number[]; readonly std: readonly number[] };
  readonly calibration?: { readonly transform: number; readonly defaultScore: number };
  readonly minScore?: number;
}

export interface FileMetadata {
  readonly texts: Readonly<Record<"name" | "description" | "version" | "author" | "license", string | undefined>>;
  readonly inputs: readonly TensorMetadata[];
  readonly outputs: readonly TensorMetadata[];
}

const CONTENT = { image: 2, box: 3 };
const UNIT = { normalization: 1, calibration: 2, threshold: 3 };

/** Contents and process units both start with a union: its kind, and then its table. */
function memberOf(holders: readonly (Table | undefined)[], kind: number): Table | undefined {
  return holders.find((holder) => holder?.byte(0) === kind)?.table(1);
}

function readTensor(tensor: Table): TensorMetadata {
  const [content, units] = [[tensor.table(3)], tensor.tables(4)];
  const [image, box] = [CONTENT.image, CONTENT.box].map((kind) => memberOf(content, kind));
  const [normalization, calibration, threshold] = Object.values(UNIT).map((kind) => memberOf(units, kind));
  const size = image?.table(1);
  return {
    name: tensor.text(0),
    files: tensor.tables(6).map((file) => ({ name: file.text(0) ?? "", type: file.byte(2), locale: file.text(3) })),
    image: image && { isRgb: image.byte(0) === 1, width: size?.integer(0) ?? 0, height: size?.integer(1) ?? 0 },
    box: box && { order: box.integers(0), hasEdges: box.byte(1) === 1, isNormalized: box.byte(2) === 0 },
    normalization: normalization && { mean: normalization.floats(0), std: normalization.floats(1) },
    calibration: calibration && { transform: calibration.byte(0), defaultScore: calibration.float(1) },
    minScore: threshold?.float(0),
  };
}

export function parseMetadata(bytes: Uint8Array): FileMetadata {
  if (String.fromCharCode(...bytes.subarray(4, 8)) !== "M001") throw new Error('it does not have the mark "M001"');
  const root = Table.root((offset, length) => bytes.subarray(offset, offset + length), bytes.length);
  const [name, description, version, author, license] = [0, 1, 2, 4, 5].map((field) => root.text(field));
  const subgraph = root.tableAt(3, 0);
  const [inputs, outputs] = [2, 3].map((field) => subgraph?.tables(field).map(readTensor) ?? []);
  return { texts: { name, description, version, author, license }, inputs, outputs };
}
