import { InputError, requireIntegerInRange } from "../../core/errors.ts";
import { type Affine, centredGrid, type Grid, type VoxelArray, voxelCount } from "../../core/grid.ts";
import { checkFrames } from "../frame-times.ts";
import { FACT_TYPES, factsOf, type ImageFacts, type PatientImage, type PetScan } from "../image-facts.ts";
import type { InputFile } from "../input-file.ts";
import { inBecquerelsPerMl } from "../pet-unit.ts";
import { checkGrid, MOST_FRAMES, rescaleVoxels } from "../voxels.ts";
import { type InterfileHeader, openInterfileData, readInterfileHeader } from "./header.ts";

export const AFFINE_KEY: string = "voxel to patient LPS (mm)";

interface InterfileImage extends Grid {
  header: InterfileHeader;
  facts: ImageFacts;
  frameCount: number;
  frames(): AsyncGenerator<VoxelArray>;
  warnings: string[];
}

function sliceMm(header: InterfileHeader): number {
  const spacing = header.number("centre-centre slice separation (pixels)", "slice thickness (pixels)");
  if (spacing === undefined || header.text("scaling factor (mm/pixel) [3]")) return header.pixelMm(3);
  // GATE's voxel phantoms put mm under these keys. Their headers lack the keys that the standard requires.
  return header.text("type of data", "process status") ? spacing * header.pixelMm(1) : spacing;
}

/** Without a stated position, the image lies as Interfile projections see it: centred, with the first slice at the head. */
function gridOf(header: InterfileHeader): Grid {
  const shape = [
    header.required("matrix size [1]"),
    header.required("matrix size [2]"),
    header.required("matrix size [3]", "number of slices", "total number of images"),
  ] as const;
  const [stated] = header.lists(AFFINE_KEY);
  if (!stated) return centredGrid(shape, [header.pixelMm(1), header.pixelMm(2), -sliceMm(header)]);
  if (stated.length !== 12) throw new InputError(`"${AFFINE_KEY}" in ${header.name} must have 12 numbers.`);
  return { shape, affine: [0, 4, 8].map((first) => stated.slice(first, first + 4)) as unknown as Affine };
}

async function openInterfileImage(file: InputFile): Promise<InterfileImage> {
  const header = await readInterfileHeader(file);
  if (header.holdsProjections) throw new InputError(`${file.name} holds SPECT projections, not an image.`);
  const grid = checkGrid(file.name, gridOf(header));
  const frameCount = requireIntegerInRange(
    `The number of frames in ${file.name}`,
    header.number("number of time frames") ?? 1,
    1,
    MOST_FRAMES,
  );
  const count = voxelCount(grid);
  const readValues = await openInterfileData(file, header, frameCount * count);
  const stated = Object.entries(FACT_TYPES).map(([fact, type]) => [
    fact,
    type === "number" ? header.number(fact) : header.text(fact),
  ]);
  return {
    ...grid,
    header,
    facts: factsOf(Object.fromEntries(stated)),
    frameCount,
    warnings: header.text(AFFINE_KEY)
      ? []
      : [
          "The Interfile image states no position. It is centred on the origin, with rows running to the back and slices to the feet.",
        ],
    async *frames() {
      for (let frame = 0; frame < frameCount; frame++) {
        yield rescaleVoxels(
          await readValues(frame * count, count),
          header.number(`image scaling factor [${frame + 1}]`) ?? 1,
          0,
        );
      }
    },
  };
}

export async function readInterfileImage(file: InputFile): Promise<PatientImage> {
  const { shape, affine, facts, frameCount, frames, warnings } = await openInterfileImage(file);
  if (frameCount > 1) throw new InputError(`${file.name} holds ${frameCount} volumes, where one is needed.`);
  return { shape, affine, data: (await frames().next()).value, ...facts, warnings };
}

/** Frames in the keys that STIR uses. */
export async function openInterfilePet(file: InputFile, imageUnit?: string): Promise<PetScan> {
  const image = await openInterfileImage(file);
  const { header, facts } = image;
  const perFrame = (key: string): number[] =>
    Array.from({ length: image.frameCount }, (_, frame) => header.required(`${key} [${frame + 1}]`));
  const { frames, warnings } = inBecquerelsPerMl(file.name, image, imageUnit ?? facts.unit);
  const isDecayCorrected = header.flag("decay corrected");
  if (isDecayCorrected === undefined)
    warnings.push("The Interfile header does not say whether it is corrected for decay. It is taken to be.");
  return checkFrames(file.name, {
    shape: image.shape,
    affine: image.affine,
    ...facts,
    frameStartSeconds: perFrame("image relative start time (sec)"),
    frameDurationSeconds: perFrame("image duration (sec)"),
    tracer: header.text("radiopharmaceutical"),
    isDecayCorrected: isDecayCorrected ?? true,
    decayReferenceSeconds: header.number("decay reference (sec)") ?? 0,
    warnings: [...image.warnings, ...warnings],
    frames,
  });
}
