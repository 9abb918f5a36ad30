// The geometric transfer matrix (Rousset et al. 1998): regional means m = W·A, so A = W⁻¹·m and cov A = W⁻¹·cov m·W⁻ᵀ.
import { Matrix, SingularValueDecomposition } from "ml-matrix";
import { InputError } from "./errors.ts";

export interface TransferMatrix {
  names: string[];
  /** [i][j]: the image's mean over region i when region j alone holds unit concentration. */
  fractions: number[][];
}

export interface GtmSolution {
  concentrations: number[];
  /** Only where the means' covariance is given: the matrix itself says nothing of the noise. */
  covariance?: number[][];
}

/** Past this, an error of 0.1% in the means is as large as the concentrations themselves. */
const LARGEST_CONDITION = 1000;
/** Of the largest part in the pattern that the image cannot see. */
const SHARE_TO_BE_NAMED = 0.25;

function unseenRegionsError(names: string[], pattern: number[]): InputError {
  const largest = Math.max(...pattern.map(Math.abs));
  const unseen = names.filter((_, region) => Math.abs(pattern[region]) >= SHARE_TO_BE_NAMED * largest);
  return new InputError(
    unseen.length > 1
      ? `The regions ${new Intl.ListFormat("en").format(unseen)} cannot be told apart at this resolution. Merge them.`
      : `The region ${unseen[0]} leaves too little trace in the image to be measured. Merge it with a neighbour.`,
  );
}

/** Inverts the matrix once, for any number of sets of means, such as the frames of a dynamic scan. */
export function gtmSolver({
  names,
  fractions,
}: TransferMatrix): (means: ArrayLike<number>, meanCovariance?: number[][]) => GtmSolution {
  const broken = fractions.findIndex((row) => !row.every(Number.isFinite));
  if (broken >= 0) throw new InputError(`The region ${names[broken]} has no mean in the image: it may be empty.`);
  const decomposition = new SingularValueDecomposition(fractions);
  if (!(decomposition.condition < LARGEST_CONDITION)) {
    throw unseenRegionsError(names, decomposition.rightSingularVectors.getColumn(names.length - 1));
  }
  const inverse = decomposition.inverse();
  return (means, meanCovariance) => ({
    concentrations: inverse.mmul(Matrix.columnVector(Array.from(means))).to1DArray(),
    covariance: meanCovariance && inverse.mmul(new Matrix(meanCovariance)).mmul(inverse.transpose()).to2DArray(),
  });
}
