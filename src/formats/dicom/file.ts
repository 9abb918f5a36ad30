import dicomParser, { type DataSet } from "dicom-parser";
import { InputError } from "../../core/errors.ts";
import { readAtMost } from "../byte-reader.ts";
import { type InputFile, memoryFile } from "../input-file.ts";
import { Attributes } from "./attributes.ts";

const PIXEL_TAG = "x7fe00010";
const IMPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2";
const DEFLATED = "1.2.840.10008.1.2.1.99";
/** Most headers end within this, so the pixels are not read to list a folder. */
export const FIRST_READ_BYTES: number = 2 ** 14;
const MOST_HEADER_BYTES = 2 ** 28;
const MOST_INFLATED_BYTES = 2 ** 29;
const UTF8 = new TextDecoder();
const LATIN1 = new TextDecoder("latin1");

export interface DicomFile {
  header: Attributes;
  /** What the offsets in the header count in: the file itself, or its inflated copy. */
  source: InputFile;
}

export type OpenedDicom = DicomFile & { given: InputFile };

function hasPreamble(bytes: Uint8Array): boolean {
  return LATIN1.decode(bytes.subarray(128, 132)) === "DICM";
}

/** Undefined where the bytes end inside the header, or are damaged. */
function parse(bytes: Uint8Array): DataSet | undefined {
  try {
    return dicomParser.parseDicom(bytes, {
      untilTag: PIXEL_TAG,
      TransferSyntaxUID: hasPreamble(bytes) ? undefined : IMPLICIT_LITTLE_ENDIAN,
      inflater: (alreadyInflated) => alreadyInflated,
    });
  } catch {
    return undefined;
  }
}

/** Deflate covers all that follows the file's meta information. */
async function inflated(file: InputFile, start: Uint8Array<ArrayBuffer>): Promise<InputFile> {
  const metaEnd = 144 + new DataView(start.buffer, start.byteOffset).getUint32(140, true);
  const stream = new Blob([await file.bytes(metaEnd)]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  const whole = new Blob([await file.bytes(0, metaEnd), await readAtMost(file.name, stream, MOST_INFLATED_BYTES)]);
  const { size, bytes } = memoryFile({ whole }, "whole");
  return { ...file, size, bytes };
}

/** Reads the header and leaves the pixels in the file. */
export async function openDicom(file: InputFile): Promise<OpenedDicom> {
  let bytes = await file.bytes(0, FIRST_READ_BYTES);
  const isDeflated = hasPreamble(bytes) && LATIN1.decode(bytes.subarray(132, 1024)).includes(DEFLATED);
  const source = isDeflated ? await inflated(file, bytes) : file;
  if (isDeflated) bytes = await source.bytes(0, FIRST_READ_BYTES);
  let dataSet = parse(bytes);
  while (!dataSet?.elements[PIXEL_TAG] && bytes.length < source.size) {
    if (bytes.length >= MOST_HEADER_BYTES) throw new InputError(`${file.name} has a damaged or overlong DICOM header.`);
    bytes = await source.bytes(0, Math.min(16 * bytes.length, MOST_HEADER_BYTES));
    dataSet = parse(bytes);
  }
  if (!dataSet) throw new InputError(`${file.name} is a damaged or incomplete DICOM file.`);
  const isUtf8 = new Attributes(file.name, dataSet, LATIN1).text("SpecificCharacterSet") === "ISO_IR 192";
  return { header: new Attributes(file.name, dataSet, isUtf8 ? UTF8 : LATIN1), source, given: file };
}
