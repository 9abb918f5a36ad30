/** A small scan in which every pixel of every view and window differs from its neighbours. */
export function smallScan(overrides = {}, geometry = {}) {
  const full = {
    bins: 6,
    rows: 4,
    binMm: 4.5,
    rowMm: 3,
    anglesDeg: [30, 75, 120, 165, 210, 255, 300, 345],
    radiiMm: [150, 160, 170, 180, 151, 161, 171, 181],
    centreMm: [1.5, -20, 300],
    ...geometry,
  };
  const length = full.bins * full.rows * full.anglesDeg.length;
  const counts = (seed) => Float32Array.from({ length }, (_, pixel) => (pixel * 7 + seed) % 251);
  return {
    geometry: full,
    windows: [
      { rangesKeV: [[187.2, 228.8]], counts: counts(0) },
      { rangesKeV: [[166.4, 187.2]], counts: counts(100) },
    ],
    secondsPerView: 20,
    warnings: [],
    ...overrides,
  };
}

export const STUDY_FACTS = {
  viewStartSeconds: [0, 20, 40, 60, 0, 20, 40, 60],
  viewHeads: [0, 0, 0, 0, 1, 1, 1, 1],
  startTime: "2024-03-01T00:10:05",
  radionuclide: "Lu-177",
  isDecayCorrected: true,
  isDeadTimeCorrected: true,
  injectedMBq: 7400,
  injectionTime: "2024-02-28T09:30:00",
  weightKg: 71.5,
  frameOfReferenceUid: "2.25.1234",
};
