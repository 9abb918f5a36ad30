// Why some results differ from the paper's. Each is shown only beside a difference beyond sampling error.

export const WHY = {
  suvAvg:
    "The paper does not say which voxels make up a tumour. Weighting each by its share of the tumour leaves out most of " +
    "the dim rim. The plain mean over every voxel touched, in the next rows, gives the published numbers.",
  lumpyPrecision:
    "The paper gives neither the lumps' height nor their number, and the spread that they add is in proportion to their " +
    "height. Ours are the simulator's defaults, which were not matched to the paper, and by this measure are stronger.",
  lumpyBackground:
    "Our lumps leave the expected mean unchanged and are new in each realisation. The paper says neither. If it used one " +
    "set of lumps, it had 20 independent backgrounds and not 200, and the difference is within sampling error.",
  pgtmShift:
    "With a 10% perturbation our pGTM reads low even from exact outlines (Figure 6). Less that offset, the shift costs " +
    "what it does in the paper, within sampling error.",
  primaryOnly:
    "The paper projects its templates by the same Monte Carlo program as its data. Without a scatter model ours use the " +
    "collimator formula, which is about 7% wider than the response of the traced holes, so the tumours read high. With " +
    "a Gaussian response in both, Monte Carlo and analytic data give the same estimates.",
  scatterSimulated:
    "The paper's fit meets its own model. Our data come from a finer grid, and our fit takes Gaussians for the traced response " +
    "and for the tumour's own scatter. The Gaussian response adds about 0.3 points. All realisations also share one " +
    "simulation, whose own sampling moves their mean by about 0.5 points; the errors here leave that out.",
  tableSuvAvg:
    "Our SUVavg improves steadily towards the surface, as the resolution does, and agrees with the paper's on average. " +
    "The paper's is worse at 13 cm than at 6 cm, which it does not explain. Its choice of voxels, which it does not " +
    "give, can move SUVavg this much (Figure 4). The spread over all tumours is mostly this dependence on position.",
  windowSuvAvg:
    "Our scatter window is smoothed before it enters OSEM, so it adds little noise. The paper mentions no smoothing, and " +
    "reports that its correction made SUVavg noisier.",
} as const;
