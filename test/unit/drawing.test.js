import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { centredGrid, voxelCount } from "../../src/core/grid.ts";
import { CHEST_NODULES, chestMaps } from "../../src/phantoms/chest.ts";
import { sphereVolumeMl } from "../../src/phantoms/sphere.ts";
import { openDrawing } from "../../src/spect/drawing/draw.ts";
import { labelOutlines } from "../../src/spect/outlines.ts";
import { outlinePoints } from "../../src/spect/point/outline-points.ts";
import { openSpectAnalysis } from "../../src/spect/quantify.ts";
import { simulateSpect } from "../../src/spect/simulate.ts";

const sphere = (label, centreMm, diameterMm) => ({ kind: "sphere", label, centreMm, diameterMm });
const volumes = ({ labels }) => Object.fromEntries(labels.map(({ label, volumeMl }) => [label, volumeMl]));

/** An organ of 216 mL around a lesion of 8 mL, on 4 mm voxels that run backwards along x. */
function organ() {
  const grid = centredGrid([25, 25, 25], [-4, 4, 4], [10, 0, 0]);
  const reach = (index) => Math.max(...[1, 25, 625].map((step) => Math.abs((Math.floor(index / step) % 25) - 12)));
  const data = new Uint16Array(voxelCount(grid)).map((_, index) =>
    reach(index) <= 2 ? 300 : reach(index) <= 7 ? 1 : 0,
  );
  return { volume: { ...grid, data }, names: new Map([[1, "liver"]]) };
}

describe("drawing outlines", () => {
  test("a sphere has its true volume and centre, wherever it lies", async () => {
    const coordinate = fc.double({ min: -500, max: 500, noNaN: true });
    await fc.assert(
      fc.asyncProperty(
        fc.tuple(coordinate, coordinate, coordinate),
        fc.integer({ min: 8, max: 30 }),
        async (at, size) => {
          const [lesion] = (await openDrawing({})([sphere(1, at, size)])).outlines.lesions;
          expect(Math.abs(lesion.volumeMl - sphereVolumeMl({ diameterMm: size }))).toBeLessThanOrEqual(0.0005);
          for (const axis of [0, 1, 2]) expect(Math.abs(lesion.centreMm[axis] - at[axis])).toBeLessThan(0.25);
        },
      ),
      { seed: 1, numRuns: 20 },
    );
  });

  test("a stroke fills a capsule", async () => {
    const pathMm = [
      [0.3, 0.2, 0.4],
      [30.3, 40.2, 0.4],
    ];
    const drawing = await openDrawing({})([{ kind: "paint", label: 1, pathMm, diameterMm: 12 }]);
    expect(volumes(drawing)[1] / ((Math.PI * 36 * 50) / 1000 + sphereVolumeMl({ diameterMm: 12 }))).toBeCloseTo(1, 1);
  });

  test("given outlines keep their shape beside an edit, and large ones start as tissue", async () => {
    const drawing = await openDrawing({ base: organ() })([sphere(2, [100, 0, 0], 20)]);
    expect(drawing.labels.map(({ name, isLesion }) => [name, isLesion])).toEqual([
      ["liver", false],
      ["sphere 2", true],
      ["label 300", true],
    ]);
    expect(volumes(drawing)).toMatchObject({ 1: expect.closeTo(208, 6), 300: expect.closeTo(8, 6) });
    expect(drawing.labels[2].centreMm).toEqual([10, 0, 0].map((mm) => expect.closeTo(mm, 6)));
    expect(drawing.freeLabel).toBe(3);
  });

  test("erasing and removing give the voxels back to the tissue beneath", async () => {
    const draw = openDrawing({ base: organ() });
    const added = sphere(2, [10, 20, 0], 12);
    expect(volumes(await draw([added]))[1]).toBeLessThan(207.5);
    const erased = { kind: "erase", label: 2, pathMm: [added.centreMm], diameterMm: 20 };
    for (const edit of [erased, { kind: "remove", label: 2 }]) {
      expect(volumes(await draw([added, edit]))).toEqual({ 1: expect.closeTo(208, 6), 300: expect.closeTo(8, 6) });
    }
    expect((await draw([{ kind: "remove", label: 300 }])).outlines).toBeUndefined();
  });

  test("clicks give the outlines that --point does", async () => {
    const { mu } = chestMaps();
    const points = CHEST_NODULES.map(({ centreMm }) => centreMm);
    const draw = openDrawing({ outlinePoint: (atMm) => outlinePoints({ mu }, [atMm]) });
    const drawn = await draw(points.map((atMm, index) => ({ kind: "point", label: index + 1, atMm })));
    const together = labelOutlines((await outlinePoints({ mu }, points)).labelMap, [1, 2]);
    // As far as a VOI reaches.
    for (const centreMm of points) {
      const grid = centredGrid([20, 20, 20], [4, 4, 4], centreMm);
      expect(drawn.outlines.fractions(grid)).toEqual(together.fractions(grid));
    }
  });

  test("an edit refits only the lesions near it, and gives the numbers of a fresh fit", async () => {
    const maps = chestMaps();
    const { noisy, camera } = await simulateSpect({
      maps,
      views: 30,
      bins: 64,
      rows: 32,
      pixelMm: 6,
      totalCounts: 5e6,
    });
    const analysis = await openSpectAnalysis({ scan: noisy, camera, attenuation: { mu: maps.mu } }, { iterations: 3 });
    const draw = openDrawing({});
    const edits = CHEST_NODULES.map(({ centreMm, diameterMm }, index) => sphere(index + 1, centreMm, diameterMm));
    const before = await analysis.quantify((await draw(edits)).outlines);
    // A neighbour changes the fit without changing the lesion.
    const [x, y, z] = CHEST_NODULES[1].centreMm;
    edits.push(sphere(3, [x, y + 22, z], 16), { kind: "role", label: 3, isLesion: false });
    const drawing = await draw(edits);
    const after = await analysis.quantify(drawing.outlines);
    expect(after.fits.map((fit, index) => fit === before.fits[index])).toEqual([true, false]);
    const fresh = await analysis.quantify(labelOutlines(drawing.labelMap, [1, 2]));
    const [lesionsAlone, withNeighbour] = [await draw(edits.slice(0, 2)), drawing].map(({ labelMap }) =>
      openDrawing({ base: labelMap }),
    );
    await analysis.quantify((await lesionsAlone([])).outlines);
    const reopened = await analysis.quantify((await withNeighbour(edits.slice(3))).outlines);
    analysis.close();
    for (const { results } of [after, reopened]) {
      for (const [index, { concentration }] of fresh.results.lesions.entries())
        expect(results.lesions[index].concentration / concentration).toBeCloseTo(1, 6);
    }
  });
});
