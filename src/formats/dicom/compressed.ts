import { InputError } from "../../core/errors.ts";
import type { Pixels } from "./pixels.ts";

type Bytes = Uint8Array<ArrayBuffer>;
type Decoder = "decodeRle" | "decodeJpeg" | "decodeJpegLs" | "decodeJpeg2000";
type Codecs = typeof import("dcmjs-codecs");

/** By what follows 1.2.840.10008.1.2. in the transfer syntax. */
const DECODERS: Record<string, Decoder> = {
  "5": "decodeRle",
  "4.57": "decodeJpeg",
  "4.70": "decodeJpeg",
  "4.80": "decodeJpegLs",
  "4.81": "decodeJpegLs",
  "4.90": "decodeJpeg2000",
  "4.91": "decodeJpeg2000",
};
/** Tags as they read in one little-endian word. */
const [ITEM, SEQUENCE_END] = [0xe000fffe, 0xe0ddfffe];
const MARKER = { jpegStart: 0xffd8, losslessFrame: 0xffc3, jpegLsFrame: 0xfff7, jpeg2000Start: 0xff4f };

let codecs: Promise<Codecs> | undefined;
const fragmentsByFile = new WeakMap<Pixels, Promise<[start: number, end: number][][]>>();

async function loadCodecs(): Promise<Codecs> {
  const { default: library } = await import("dcmjs-codecs");
  await library.NativeCodecs.initializeAsync();
  return library;
}

function damaged({ source }: Pixels, cause?: unknown): InputError {
  return new InputError(`The compressed pixels in ${source.name} are damaged or cut short.`, { cause });
}

/** Each frame's byte ranges. A frame may be cut into several fragments, of which only the first opens a code stream. */
async function findFragments(pixels: Pixels): Promise<[number, number][][]> {
  const fragments: { range: [number, number]; opensStream: boolean }[] = [];
  for (let offset = pixels.offset; ; ) {
    const view = new DataView((await pixels.source.bytes(offset, offset + 10)).slice().buffer);
    const tag = view.byteLength >= 8 ? view.getUint32(0, true) : undefined;
    if (tag === SEQUENCE_END) break;
    if (tag !== ITEM || view.byteLength < 10) throw damaged(pixels);
    const range: [number, number] = [offset + 8, offset + 8 + view.getUint32(4, true)];
    // The first item is a table of offsets, and often empty.
    if (offset > pixels.offset)
      fragments.push({ range, opensStream: [MARKER.jpegStart, MARKER.jpeg2000Start].includes(view.getUint16(8)) });
    offset = range[1];
  }
  const frames: [number, number][][] = [];
  for (const { range, opensStream } of fragments) {
    if (frames.length === 0 || opensStream || fragments.length === pixels.frameCount) frames.push([]);
    frames[frames.length - 1].push(range);
  }
  if (frames.length !== pixels.frameCount) throw damaged(pixels);
  return frames;
}

/** Columns and rows as the code stream states them: a decoder allocates for these, whatever DICOM says. */
function streamSize(stream: Bytes): [number, number] {
  const view = new DataView(stream.buffer);
  if (view.getUint16(0) === MARKER.jpeg2000Start) return [view.getUint32(8), view.getUint32(12)];
  let offset = 2;
  while (![MARKER.losslessFrame, MARKER.jpegLsFrame].includes(view.getUint16(offset)))
    offset += 2 + view.getUint16(offset + 2);
  return [view.getUint16(offset + 7), view.getUint16(offset + 5)];
}

async function readStream(pixels: Pixels, frame: number): Promise<Bytes> {
  const frames = fragmentsByFile.get(pixels) ?? findFragments(pixels);
  fragmentsByFile.set(pixels, frames);
  const parts = await Promise.all((await frames)[frame].map((range) => pixels.source.bytes(...range)));
  return new Uint8Array(await new Blob(parts).arrayBuffer());
}

/** One frame's little-endian bytes. */
export async function decompressFrame(pixels: Pixels, frame: number): Promise<Bytes> {
  const { source, rows, columns, bitsAllocated, bitsStored, transferSyntax = "" } = pixels;
  const decoder = DECODERS[transferSyntax.replace("1.2.840.10008.1.2.", "")];
  if (!decoder || bitsAllocated === 1) {
    throw new InputError(
      `${source.name} is compressed as ${transferSyntax}. Export it uncompressed, or as JPEG lossless, JPEG-LS, JPEG 2000 or RLE.`,
    );
  }
  const encodedBuffer = await readStream(pixels, frame);
  codecs ??= loadCodecs();
  const { Context, NativeCodecs } = await codecs;
  const length = (rows * columns * bitsAllocated) / 8;
  try {
    if (decoder !== "decodeRle" && `${streamSize(encodedBuffer)}` !== `${[columns, rows]}`)
      throw new Error("sizes differ");
    const context = new Context({
      width: columns,
      height: rows,
      bitsAllocated,
      bitsStored,
      samplesPerPixel: 1,
      pixelRepresentation: Number(pixels.isSigned),
      planarConfiguration: 0,
      photometricInterpretation: "MONOCHROME2",
      encodedBuffer,
    });
    const decoded = NativeCodecs[decoder](context).getDecodedBuffer() as Uint8Array;
    if (decoded.length < length || decoded.length > length + 1) throw new Error("depths differ");
    return new Uint8Array(decoded.subarray(0, length));
  } catch (cause) {
    // A decoder that has thrown leaves its memory in no known state.
    codecs = undefined;
    throw damaged(pixels, cause);
  }
}
