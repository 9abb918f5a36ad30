// The part of jStat, which has no types, that unspill uses.
declare module "jstat" {
  const jStat: {
    centralF: { cdf(f: number, numeratorDegrees: number, denominatorDegrees: number): number };
    anovafscore(groups: number[][]): number;
    covariance(a: number[], b: number[]): number;
  };
  export default jStat;
}
