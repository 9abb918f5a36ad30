import { addScaled, total } from "../../core/arrays.ts";
import {
  type Affine,
  composeAffines,
  emptyVolume,
  type Grid,
  IDENTITY,
  invertAffine,
  type Vec3,
  type Volume,
} from "../../core/grid.ts";
import { rigidMoveAbout } from "../../core/rigid.ts";
import { coarseCopy, edgesOf } from "./coarse.ts";
import { type HeadVoxels, headVoxels } from "./head-voxels.ts";
import { realign } from "./realign.ts";
import { displacementMm, register } from "./register.ts";

export interface HeadPosition {
  /** From a place in the head during the bolus to where that part of the head is now. */
  move: Affine;
  errorMm: number;
  /** The frame could not be registered, and the head is taken to stay where it was. */
  isLost: boolean;
}

/** Sums of the edges so far, all in the first position. A mixture of them predicts the next frame's contrast. */
interface Templates {
  head: HeadVoxels;
  bolus: Float32Array;
  early?: Float32Array;
  recent?: Float32Array;
  bolusEndSeconds: number;
  /** Of the latest block. */
  misfit: number;
  blockSeconds: number;
}

const FIRST_POSITION: HeadPosition = { move: IDENTITY, errorMm: 0, isLost: false };
const FEWEST_COARSE_VOXELS = 5;
/** Short frames are summed until they hold as much as this long at the latest frame's activity. */
const BLOCK_SECONDS = 40;
/** A block with this many times the activity of the one before shows that the bolus has only now arrived. */
const BOLUS = { rise: 4, latestSeconds: 720 };
/** While blood dominates, contrast changes fastest, and a change of position must exceed its error this many times. */
const EARLY = { seconds: 240, leastErrors: 3 };
/** The recent template forgets over this share of the time since the bolus, the pace at which contrast changes. */
const MEMORY_SHARE = 0.5;
/** A misfit that grows by more than `rise` may be a wrong match. */
const MISFIT = { rise: 1.3, hopeless: 0.95 };
const LARGEST_ERROR_MM = 2;

/** Registers a block of frames, and adds it to the templates. */
async function place(
  block: Volume,
  seconds: number,
  endSeconds: number,
  templates: Templates,
  last: HeadPosition,
): Promise<HeadPosition> {
  const { head, bolus, early, recent } = templates;
  const elapsedSeconds = endSeconds - templates.bolusEndSeconds;
  const isEarly = elapsedSeconds - seconds < EARLY.seconds;
  const expectedMisfit = Math.min(
    MISFIT.hopeless,
    MISFIT.rise * templates.misfit * Math.sqrt(Math.max(1, templates.blockSeconds / seconds)),
  );
  const mixture = [bolus, early, recent].filter((template) => template !== undefined);
  const found = await register(block, mixture, head, last.move, expectedMisfit);
  const changeMm = displacementMm(rigidMoveAbout(composeAffines(invertAffine(last.move), found.move), head.centreMm));
  const isLost = !(found.errorMm <= LARGEST_ERROR_MM && found.misfit <= MISFIT.hopeless);
  if (isLost && !isEarly) return { ...last, isLost };

  const isUnchanged = isLost || (isEarly && changeMm < EARLY.leastErrors * found.errorMm);
  const { data } = isUnchanged ? await edgesOf(await realign(block, last.move, 1)) : found.edges;
  if (recent && (isEarly || !early)) {
    [templates.early, templates.recent] = [early ? addScaled(early, recent, 1) : recent, data];
  } else {
    templates.recent = recent ? addScaled(recent, data, 1, Math.exp(-seconds / (MEMORY_SHARE * elapsedSeconds))) : data;
  }
  [templates.misfit, templates.blockSeconds] = [found.misfit, seconds];
  return isUnchanged ? last : { move: found.move, errorMm: found.errorMm, isLost };
}

/** Follows the head through a scan. It looks only backwards, so no frame has to wait for a later one. */
export class HeadTracker {
  #position = FIRST_POSITION;
  #block?: { sum: Volume; seconds: number };
  #blockActivity = 0;
  #templates?: Templates;

  constructor(readonly grid: Grid) {}

  get centreMm(): Vec3 {
    return this.#templates?.head.centreMm ?? [0, 0, 0];
  }

  /** Takes the frames in order. A frame that does not complete a block keeps the last position. */
  async follow(values: Float32Array, startSeconds: number, durationSeconds: number): Promise<HeadPosition> {
    const coarse = coarseCopy(this.grid, values);
    if (coarse.shape.some((size) => size < FEWEST_COARSE_VOXELS)) return { ...this.#position, isLost: true };
    this.#block ??= { sum: emptyVolume(coarse), seconds: 0 };
    addScaled(this.#block.sum.data, coarse.data, durationSeconds);
    this.#block.seconds += durationSeconds;
    const { sum, seconds } = this.#block;
    const [activity, endSeconds] = [total(coarse.data), startSeconds + durationSeconds];
    if (!(activity > 0 && seconds >= BLOCK_SECONDS && total(sum.data) >= BLOCK_SECONDS * activity))
      return this.#position;

    const isBolus = endSeconds < BOLUS.latestSeconds && activity > BOLUS.rise * this.#blockActivity;
    [this.#block, this.#blockActivity] = [undefined, activity];
    if (this.#templates && !isBolus) {
      this.#position = await place(sum, seconds, endSeconds, this.#templates, this.#position);
    } else {
      const edges = await edgesOf(sum);
      this.#templates = {
        head: await headVoxels(sum, edges),
        bolus: edges.data,
        bolusEndSeconds: endSeconds,
        misfit: 1,
        blockSeconds: seconds,
      };
      this.#position = FIRST_POSITION;
    }
    return this.#position;
  }
}
