import { centredGrid } from "../../dist/index.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";

export const TC_99M_SECONDS = 21624.12;
export const [VIEWS, BINS, PIXEL_MM, SECONDS, SENSITIVITY] = [24, 32, 6, 600, 90];
const [RADIUS_MM, MU_PER_MM] = [60, 0.01537];
export const VOLUME_ML = (4 * Math.PI * RADIUS_MM ** 3) / 3000;

/** The mean of 2^(−t/T) over a view. */
export const leftDuring = (start) =>
  ((2 ** (-start / TC_99M_SECONDS) - 2 ** (-(start + SECONDS) / TC_99M_SECONDS)) * TC_99M_SECONDS) /
  (Math.LN2 * SECONDS);

/** Two heads look at a uniform ball of water for two hours. A chord of length L gives (1 − exp(−µL))/µ. */
export function ballScan(activityMBq, { deadTimeSeconds = 0, rows = BINS, ...facts } = {}) {
  const perPixel = (activityMBq / VOLUME_ML / 1000) * PIXEL_MM ** 2 * SENSITIVITY;
  const rates = Array.from({ length: BINS * rows }, (_, pixel) => {
    let sum = 0;
    for (let part = 0; part < 16; part++) {
      const across = (pixel % BINS) - BINS / 2 + ((part % 4) + 0.5) / 4;
      const along = Math.floor(pixel / BINS) - rows / 2 + (Math.floor(part / 4) + 0.5) / 4;
      const chordMm = 2 * Math.sqrt(Math.max(0, RADIUS_MM ** 2 - (across ** 2 + along ** 2) * PIXEL_MM ** 2));
      sum += -Math.expm1(-MU_PER_MM * chordMm) / MU_PER_MM;
    }
    return (perPixel * sum) / 16;
  });
  const views = Array.from({ length: VIEWS }, (_, view) => view);
  const viewStartSeconds = views.map((view) => (view % (VIEWS / 2)) * SECONDS);
  const counts = viewStartSeconds.flatMap((start) => {
    const live = Math.exp(-rates.reduce((a, b) => a + b) * leftDuring(start) * deadTimeSeconds);
    return rates.map((rate) => rate * SECONDS * live * (facts.isDecayCorrected ? 1 : leftDuring(start)));
  });
  return {
    geometry: {
      bins: BINS,
      rows,
      binMm: PIXEL_MM,
      rowMm: PIXEL_MM,
      anglesDeg: views.map((view) => (360 * view) / VIEWS),
      radiiMm: views.map(() => 150),
      centreMm: [0, 0, 0],
    },
    windows: [{ rangesKeV: [[126.45, 154.55]], counts: Float32Array.from(counts) }],
    secondsPerView: SECONDS,
    viewStartSeconds,
    radionuclide: "Tc-99m",
    startTime: "2025-01-31T01:00:00",
    isScatterFree: true,
    warnings: [],
    ...facts,
  };
}

const grid = centredGrid([80, 80, 80], [3, 3, 3]);
const ball = sphereFractions(grid, { centreMm: [0, 0, 0], diameterMm: 2 * RADIUS_MM });
export const mu = { ...grid, data: ball.map((fraction) => fraction * 10 * MU_PER_MM) };
