import { max, range, sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withWorkspace } from "../../dist/compute/workspace.js";
import { transformPoint } from "../../dist/core/grid.js";
import { seededRandom } from "../../dist/core/random.js";
import { createLayout, GUARD_SLICES, packImage, unpackProjections } from "../../dist/spect/layout.js";
import { orderedSubsets } from "../../dist/spect/osem.js";
import { analyticProjector } from "../../dist/spect/projector.js";
import { cameraResponse, locateInView, responseSigmaMm } from "../../dist/spect/response.js";

const RESPONSE = { sigmaSlope: 0.03, sigmaAtFaceMm: 1, intrinsicSigmaMm: 1.5 };
const geometryOf = (overrides) => ({
  bins: 48,
  rows: 40,
  binMm: 4,
  rowMm: 4,
  anglesDeg: [0, 37, 90, 211],
  radiiMm: [150, 180, 210, 240],
  centreMm: [10, -20, 30],
  ...overrides,
});
const voxelsOf = ({ grid: { shape } }) => shape[0] * shape[1] * shape[2];
const dot = (a, b) => sum(a, (value, index) => value * b[index]);

const randomCase = fc.record({
  seed: fc.nat(),
  bins: fc.integer({ min: 5, max: 33 }),
  rows: fc.integer({ min: 1, max: 19 }),
  binMm: fc.constantFrom(2.2, 4, 9.6),
  rowMm: fc.constantFrom(2.2, 4, 9.6),
  anglesDeg: fc.array(fc.integer({ min: 0, max: 359 }), { minLength: 1, maxLength: 5 }),
  cacheBytes: fc.constantFrom(0, 2 ** 30),
});

function projectRandom({ seed, cacheBytes, ...shape }, threads) {
  const random = seededRandom(seed);
  const geometry = geometryOf({ ...shape, radiiMm: shape.anglesDeg.map(() => 100 + 200 * random()) });
  const layout = createLayout(
    geometry,
    Uint8Array.from(range(shape.bins ** 2), (position) => position === 0 || random() < 0.8),
  );
  const noise = (length, scale) => Float32Array.from({ length }, () => scale * random());
  return withWorkspace(threads, async (workspace) => {
    const muPerCm = noise(voxelsOf(layout), 0.3);
    const operator = await analyticProjector(workspace, layout, { response: RESPONSE, muPerCm, cacheBytes });
    const image = packImage(workspace, layout, noise(voxelsOf(layout), 1));
    const weights = workspace.floats(noise(layout.projectionsLength, 1));
    const [forward, back] = [workspace.floats(weights.length), workspace.floats(image.length)];
    await operator.forward(image, forward);
    await operator.adjoint(weights, back);
    const ratio = dot(forward, weights) / dot(back, image);

    const additive = workspace.floats(noise(weights.length, 1));
    const counts = workspace.floats(weights.map((weight, index) => weight * (forward[index] + additive[index])));
    const [ofRatios, views] = [workspace.floats(image.length), workspace.ints(range(shape.anglesDeg.length))];
    await operator.backProjectRatios(counts, ofRatios, views, { estimate: image, additive, leastExpected: 0 });
    return { forward: forward.slice(), back: back.slice(), ofRatios: ofRatios.slice(), ratio };
  });
}

test("back projection is the transpose of projection, on one thread as on two, and of ratios as of counts", async () => {
  const agree = async (shape) => {
    const [one, two] = [await projectRandom(shape, 1), await projectRandom(shape, 2)];
    expect(Math.abs(one.ratio - 1)).toBeLessThan(1e-5);
    expect(two.forward).toEqual(one.forward);
    for (const other of [two.back, one.ofRatios, two.ofRatios])
      expect(sum(one.back, (value, index) => Math.abs(value - other[index])) / sum(one.back)).toBeLessThan(1e-6);
  };
  await fc.assert(fc.asyncProperty(randomCase, agree), { seed: 1, numRuns: 25 });
});

function projectVoxel(geometry, [x, y, z], muOf) {
  const layout = createLayout(geometry);
  const values = new Float32Array(voxelsOf(layout));
  values[x + geometry.bins * (y + geometry.bins * z)] = 1;
  return withWorkspace(1, async (workspace) => {
    const operator = await analyticProjector(workspace, layout, { response: RESPONSE, muPerCm: muOf?.(values.length) });
    const projections = workspace.floats(layout.projectionsLength);
    await operator.forward(packImage(workspace, layout, values), projections);
    const counts = unpackProjections(layout, projections);
    const length = geometry.bins * geometry.rows;
    return {
      views: geometry.anglesDeg.map((_, view) => counts.subarray(view * length, (view + 1) * length)),
      pointMm: transformPoint(layout.grid.affine, [x, y, z]),
    };
  });
}

test("a point lands where the geometry says, with the width that its distance gives", async () => {
  const geometry = geometryOf();
  const { views, pointMm } = await projectVoxel(geometry, [30, 17, 25]);
  for (const [view, counts] of views.entries()) {
    const moment = (of) => sum(counts, (count, pixel) => count * of(pixel % 48, Math.floor(pixel / 48)));
    const { bin, distanceMm } = locateInView(geometry, view, pointMm);
    const row = geometry.rows - 1 - (25 - GUARD_SLICES);
    expect(sum(counts)).toBeCloseTo(1, 2);
    expect(moment((at) => at - bin)).toBeCloseTo(0, 2);
    expect(moment((_, at) => at - row)).toBeCloseTo(0, 2);
    const sigmaMm = 4 * Math.sqrt(moment((_, at) => (at - row) ** 2));
    expect(Math.abs(sigmaMm / responseSigmaMm(RESPONSE, distanceMm) - 1)).toBeLessThan(0.015);
  }
});

// Three taps match a Gaussian's fourth moment only along the shorter side of a pixel.
test.each([
  [2, 2, 0.005],
  [1.5, 3, 0.025],
  [3, 1.5, 0.025],
])("on pixels of %f by %f mm, a point's image is a Gaussian at any distance", async (binMm, rowMm, tolerance) => {
  const [bins, rows, radiiMm] = [61, 61, [190, 230, 260, 300, 330]];
  const geometry = geometryOf({ bins, rows, binMm, rowMm, radiiMm, anglesDeg: radiiMm.map(() => 0) });
  const { views, pointMm } = await projectVoxel(geometry, [30, 30, 30 + GUARD_SLICES]);
  for (const [view, counts] of views.entries()) {
    const variance = responseSigmaMm(RESPONSE, locateInView(geometry, view, pointMm).distanceMm) ** 2;
    const peak = (binMm * rowMm) / (2 * Math.PI * variance);
    const worstError = max(counts, (count, pixel) => {
      const offsetMm = Math.hypot(((pixel % bins) - 30) * binMm, (Math.floor(pixel / bins) - 30) * rowMm);
      return Math.abs(count / peak - Math.exp(-(offsetMm ** 2) / (2 * variance)));
    });
    expect(worstError).toBeLessThan(tolerance);
  }
});

test("a point in a uniform block is attenuated by exp(−µ·path)", async () => {
  const geometry = geometryOf({ anglesDeg: [0, 30, 90, 180] });
  const { views } = await projectVoxel(geometry, [20, 30, 22], (length) => new Float32Array(length).fill(0.15));
  const pathsCm = [17.5, 17.5 / Math.cos(Math.PI / 6), 27.5, 30.5].map((voxels) => 0.4 * voxels);
  for (const [view, counts] of views.entries()) {
    expect(Math.abs(sum(counts) / Math.exp(-0.15 * pathsCm[view]) - 1)).toBeLessThan(0.01);
  }
});

test("a region's patches equal its part of the whole projection", async () => {
  const layout = createLayout(geometryOf());
  const box = { start: [20, 9, 15], shape: [7, 5, 6] };
  const random = seededRandom(2);
  const small = Float32Array.from({ length: 7 * 5 * 6 }, random);
  const whole = new Float32Array(voxelsOf(layout));
  for (const [index, value] of small.entries()) {
    whole[20 + (index % 7) + 48 * (9 + (Math.floor(index / 7) % 5) + 48 * (15 + Math.floor(index / 35)))] = value;
  }
  await withWorkspace(2, async (workspace) => {
    const muPerCm = Float32Array.from(whole, () => 0.2 * random());
    const operator = await analyticProjector(workspace, layout, { response: RESPONSE, muPerCm });
    const projections = workspace.floats(layout.projectionsLength);
    await operator.forward(packImage(workspace, layout, whole), projections);
    const { values, firstBins, bins, firstRow, rows } = await operator.forwardRegion(workspace, box, [small]);
    const difference = sum(values, (value, index) => {
      const view = Math.floor(index / (bins * rows));
      const bin = firstBins[view] + (Math.floor(index / rows) % bins);
      return Math.abs(
        value - projections[view * layout.viewLength + bin * layout.columnLength + firstRow + (index % rows)],
      );
    });
    expect(difference / sum(values)).toBeLessThan(0.002);
    expect(sum(values) / sum(projections)).toBeGreaterThan(0.995);
  });
});

test("the paper's collimator has the resolution of its closed form", () => {
  const collimator = { holeLengthMm: 25, holeDiameterMm: 1.97, septalThicknessMm: 0.27 };
  const effectiveMm = 25 - 2 / 2.69;
  const fwhmMm = 2.3548 * responseSigmaMm(cameraResponse({ collimator, intrinsicFwhmMm: 3.5 }, 140.5), 100);
  expect(fwhmMm).toBeCloseTo(Math.hypot((1.97 * (effectiveMm + 100)) / effectiveMm, 3.5), 1);
});

test("subsets hold every view once and differ in size by at most one", () => {
  const views = fc.array(fc.double({ min: -360, max: 720, noNaN: true }), { minLength: 1, maxLength: 130 });
  fc.assert(
    fc.property(views, fc.nat(), (anglesDeg, pick) => {
      const subsets = orderedSubsets(anglesDeg, 1 + (pick % anglesDeg.length));
      const sizes = subsets.map(({ length }) => length);
      expect(subsets.flat().sort((a, b) => a - b)).toEqual(range(anglesDeg.length));
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }),
    { seed: 3 },
  );
});
