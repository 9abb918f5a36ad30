import { InputError, requireInRange, requireIntegerInRange } from "../core/errors.ts";
import {
  affineFromAxes,
  composeAffines,
  type Grid,
  scalingAffine,
  type Vec3,
  type VoxelArray,
  vec3,
  voxelCount,
} from "../core/grid.ts";
import { ByteReader, gunzip, requireRoomFor } from "./byte-reader.ts";
import type { InputFile } from "./input-file.ts";
import { checkGrid, decodeVoxels, MOST_VOXELS, type VoxelType } from "./voxels.ts";

const MOST_HEADER_BYTES = 2 ** 21;
const VOXEL_TYPES: [RegExp, VoxelType][] = [
  [/^(uchar|unsigned char|uint8(_t)?)$/, Uint8Array],
  [/^(signed char|int8(_t)?)$/, Int8Array],
  [/^(ushort|unsigned short( int)?|uint16(_t)?)$/, Uint16Array],
  [/^((signed )?short( int)?|int16(_t)?)$/, Int16Array],
  [/^(uint|unsigned int|uint32(_t)?)$/, Uint32Array],
  [/^((signed )?int|int32(_t)?)$/, Int32Array],
  [/^(ulonglong|unsigned long long( int)?|uint64(_t)?)$/, BigUint64Array],
  [/^(longlong|(signed )?long long( int)?|int64(_t)?)$/, BigInt64Array],
  [/^float$/, Float32Array],
  [/^double$/, Float64Array],
];
const SIGNS_TO_LPS: [RegExp, Vec3][] = [
  [/^(left-posterior-superior|lps)$/, [1, 1, 1]],
  [/^(right-anterior-superior|ras)$/, [-1, -1, 1]],
  [/^(left-anterior-superior|las)$/, [1, -1, 1]],
];
const MM_PER_UNIT: Record<string, number> = { mm: 1, cm: 10, m: 1000, um: 0.001 };

export interface NrrdImage extends Grid {
  /** One, unless the file has a fourth axis, as a segmentation with overlaps has. */
  layers: VoxelArray[];
  /** The header's `key:=value` lines. */
  keyValues: Map<string, string>;
}

interface Header {
  name: string;
  /** By lower-case name without spaces. */
  fields: Map<string, string>;
  keyValues: Map<string, string>;
  length: number;
}

async function readHeader(file: InputFile): Promise<Header> {
  const bytes = await file.bytes(0, MOST_HEADER_BYTES);
  const blankLine = /\n\r?\n/.exec(new TextDecoder("latin1").decode(bytes));
  const length = blankLine ? blankLine.index + blankLine[0].length : bytes.length;
  const [fields, keyValues] = [new Map<string, string>(), new Map<string, string>()];
  for (const line of new TextDecoder().decode(bytes.subarray(0, length)).split(/\r?\n/)) {
    const [, key, isPair, value] = /^([^#:][^:]*):(=)?(.*)$/.exec(line) ?? [];
    if (isPair) keyValues.set(key, value);
    else if (key) fields.set(key.toLowerCase().replaceAll(" ", ""), value.trim());
  }
  return { name: file.name, fields, keyValues, length };
}

function choose<Value>({ name, fields }: Header, field: string, choices: [RegExp, Value][], otherwise: string): Value {
  const choice = choices.find(([pattern]) => pattern.test(fields.get(field)?.toLowerCase() ?? ""));
  if (!choice) throw new InputError(`${name} ${otherwise}.`);
  return choice[1];
}

/** An axis that is not spatial has "none" for its vector. */
function vectors(text: string = ""): (Vec3 | undefined)[] {
  return (text.match(/none|\([^()]*\)/g) ?? []).map((vector) =>
    vector === "none" ? undefined : vec3((axis) => Number.parseFloat(vector.slice(1).split(",")[axis])),
  );
}

function readLayout(header: Header): { grid: Grid; layerCount: number; isInterleaved: boolean } {
  const { name, fields } = header;
  const unplaced = "does not say where it lies in the patient: it needs a space, space directions and a space origin";
  const signs = choose(header, "space", SIGNS_TO_LPS, unplaced);
  const sizes = (fields.get("sizes") ?? "").split(/\s+/).map(Number);
  const [directions, [originMm]] = [vectors(fields.get("spacedirections")), vectors(fields.get("spaceorigin"))];
  const steps = directions.filter((step) => step !== undefined);
  const layerAxis = directions.indexOf(undefined);
  if (!originMm || directions.length !== sizes.length) throw new InputError(`${name} ${unplaced}.`);
  if (steps.length !== 3 || sizes.length > 4 || layerAxis === 1 || layerAxis === 2)
    throw new InputError(`${name} is not a 3D image.`);
  const mmPerUnit = MM_PER_UNIT[fields.get("spaceunits")?.match(/\w+/)?.[0] ?? "mm"];
  const toLps = scalingAffine(
    vec3((axis) => signs[axis] * mmPerUnit),
    [0, 0, 0],
  );
  const grid = checkGrid(name, {
    shape: vec3((axis) => sizes[axis + Number(layerAxis === 0)]),
    affine: composeAffines(toLps, affineFromAxes(steps, originMm)),
  });
  const layerCount = requireIntegerInRange(`The number of layers in ${name}`, sizes[layerAxis] ?? 1, 1, 1000);
  requireInRange(`The number of voxels in ${name}`, layerCount * voxelCount(grid), 1, MOST_VOXELS);
  return { grid, layerCount, isInterleaved: layerAxis === 0 };
}

async function readData(file: InputFile, header: Header, byteCount: number): Promise<Uint8Array<ArrayBuffer>> {
  const { name, fields } = header;
  const encodings: [RegExp, boolean][] = [
    [/^raw$/, false],
    [/^gz(ip)?$/, true],
  ];
  const isCompressed = choose(header, "encoding", encodings, "must be saved with raw or gzip encoding");
  if (Number(fields.get("byteskip") ?? 0) !== 0 || Number(fields.get("lineskip") ?? 0) !== 0) {
    throw new InputError(`${name} skips part of its data file. Save it as a single .nrrd file.`);
  }
  const dataName = fields.get("datafile")?.split(/[\\/]/).at(-1);
  const source = dataName ? await file.sibling(dataName) : file;
  if (!source) throw new InputError(`${name} needs its data file ${dataName} in the same folder.`);
  const start = dataName ? 0 : header.length;
  if (!isCompressed) {
    const stored = await source.bytes(start);
    if (stored.length === byteCount) return stored;
    throw new InputError(`${name} holds ${stored.length} bytes of data, but its header describes ${byteCount}.`);
  }
  requireRoomFor(byteCount, source, true);
  const unpacked = source.gunzipped?.(start) ?? gunzip(new Blob([await source.bytes(start)]).stream());
  const reader = new ByteReader(name, unpacked);
  const bytes = await reader.read(byteCount);
  await reader.finish();
  return bytes;
}

function interleavedLayer(values: VoxelArray, layer: number, layerCount: number): VoxelArray {
  const data = values.slice(0, values.length / layerCount);
  for (let voxel = 0; voxel < data.length; voxel++) data[voxel] = values[voxel * layerCount + layer];
  return data;
}

/** NRRD with its data attached (.nrrd) or beside it (.nhdr). */
export async function readNrrd(file: InputFile): Promise<NrrdImage> {
  const header = await readHeader(file);
  const Type = choose(header, "type", VOXEL_TYPES, "has no data type that holds real numbers");
  const { grid, layerCount, isInterleaved } = readLayout(header);
  const count = voxelCount(grid);
  const orders: [RegExp, boolean][] = [
    [/^little$/, true],
    [/^big$/, false],
  ];
  const isLittleEndian =
    Type.BYTES_PER_ELEMENT === 1 || choose(header, "endian", orders, "does not state its byte order");
  const values = decodeVoxels(
    await readData(file, header, layerCount * count * Type.BYTES_PER_ELEMENT),
    Type,
    isLittleEndian,
  );
  const layers = Array.from({ length: layerCount }, (_, layer) =>
    isInterleaved ? interleavedLayer(values, layer, layerCount) : values.subarray(layer * count, (layer + 1) * count),
  );
  return { ...grid, layers, keyValues: header.keyValues };
}
