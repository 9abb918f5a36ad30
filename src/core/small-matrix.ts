// For the few unknowns of a curve fit, solved thousands of times a second, where a matrix library's objects cost more
// than the arithmetic.

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

export interface Solver {
  (rightSide: number[]): number[];
  logDeterminant: number;
}

/** Factors a symmetric matrix once, to solve it for any right side. Undefined unless it is positive definite. */
export function choleskySolver(matrix: number[][]): Solver | undefined {
  const size = matrix.length;
  const factor = matrix.map((row) => row.slice());
  for (let i = 0; i < size; i++) {
    const row = factor[i];
    for (let j = 0; j <= i; j++) {
      const above = factor[j];
      let rest = row[j];
      for (let k = 0; k < j; k++) rest -= row[k] * above[k];
      if (i === j && !(rest > 1e-13 * matrix[i][i])) return undefined;
      row[j] = i === j ? Math.sqrt(rest) : rest / above[j];
    }
  }
  const solve = (rightSide: number[]): number[] => {
    const x = rightSide.slice();
    for (let i = 0; i < size; i++) {
      for (let k = 0; k < i; k++) x[i] -= factor[i][k] * x[k];
      x[i] /= factor[i][i];
    }
    for (let i = size - 1; i >= 0; i--) {
      for (let k = i + 1; k < size; k++) x[i] -= factor[k][i] * x[k];
      x[i] /= factor[i][i];
    }
    return x;
  };
  return Object.assign(solve, { logDeterminant: factor.reduce((total, row, i) => total + 2 * Math.log(row[i]), 0) });
}
