import { range } from "d3-array";
import { Matrix, SingularValueDecomposition } from "ml-matrix";
import type { HeadValues } from "../../phantoms/head/head.ts";
import type { FdgKinetics } from "./fdg.ts";

/** The head in frame f is the sum over components of weights[f]·values. */
export interface Component {
  values: HeadValues;
  weights: number[];
}

/** Singular values below this fraction of the largest are rounding error. */
const NEGLIGIBLE = 1e-9;

/** As few components as make up the curves exactly. Projection is linear, so each needs projecting only once. */
export function temporalComponents(frameValues: FdgKinetics["frameValues"]): Component[] {
  const curves = new Matrix([frameValues.arteries, frameValues.veins, ...frameValues.structures]);
  const { diagonal, leftSingularVectors } = new SingularValueDecomposition(curves);
  // Taken from the curves themselves, the weights of a frame before the bolus are exactly zero.
  const weights = leftSingularVectors.transpose().mmul(curves);
  return range(diagonal.filter((value) => value > NEGLIGIBLE * diagonal[0]).length).map((component) => {
    const [arteries, veins, ...structures] = leftSingularVectors.getColumn(component);
    return { values: { arteries, veins, structures }, weights: weights.getRow(component) };
  });
}
