import { sum } from "d3-array";
import { describe, expect, it } from "vitest";
import { InputError, transportPhotons } from "../../dist/index.js";
import {
  CHEST,
  comptonScatter,
  geometricResponse,
  orbit,
  PAPER_CAMERA,
  POINT,
  simindSensitivity,
  TECHNETIUM,
  transmissionThroughWater,
  VACUUM,
  volumeOf,
  WATER_PER_CM,
} from "../support/monte-carlo.js";

const expectWithin = (ratio, tolerance) => expect(Math.abs(ratio - 1)).toBeLessThan(tolerance);
const chest = {
  ...TECHNETIUM,
  muPerCm: CHEST.muPerCm(WATER_PER_CM),
  geometry: orbit(4, 120, 48, 8),
  histories: 100_000,
};
const PSF_CAMERA = { psf: { sigmaSlope: 0.03, sigmaAtFaceMm: 2 } };

describe("closed forms", () => {
  it("attenuates exponentially in water", async () => {
    const { measured, expected } = await transmissionThroughWater(60, 100_000);
    expectWithin(measured / expected, 0.015);
  });

  it("scatters with Klein and Nishina's angles and Compton's energies", async () => {
    const { bands, worstKeV } = await comptonScatter(600_000);
    for (const { ratio, error } of bands) expectWithin(ratio, 3 * error);
    expect(worstKeV).toBeLessThan(0.1);
  });

  it("gives hexagonal holes their geometric efficiency and resolution", async () => {
    const { efficiency, sigma } = await geometricResponse(PAPER_CAMERA.collimator, 150, { histories: 1000 });
    expectWithin(efficiency, 0.02);
    expectWithin(sigma, 0.02);
  });

  it("agrees with SIMIND's sensitivity for Lu-177", async () => {
    expectWithin((await simindSensitivity({ histories: 1000 })) / 10.66, 0.05);
  });

  it("blurs as a camera's psf says", async () => {
    const [{ primary }] = await transportPhotons(POINT, {
      ...chest,
      camera: PSF_CAMERA,
      muPerCm: VACUUM,
      geometry: orbit(1, 200, 41, 2),
    });
    const variance = sum(primary, (count, pixel) => count * (2 * ((pixel % 41) - 20)) ** 2) / sum(primary);
    expectWithin(Math.sqrt(variance - 2 ** 2 / 12) / (0.03 * 200 + 2), 0.01);
  });
});

describe("variance reduction", () => {
  it("gives the analogue mode's counts in every window, and puts them in the same place", async () => {
    // Wide holes and thin septa give the analogue mode enough counts, a good part of them from outside the core.
    const camera = {
      collimator: { holeLengthMm: 16, holeDiameterMm: 2.5, septalThicknessMm: 0.12 },
      intrinsicFwhmMm: 4,
    };
    const options = {
      ...chest,
      camera,
      windows: [[[126, 154]], [[90, 126]], [[70, 90]]],
      geometry: { ...orbit(1, 120, 48, 8), anglesDeg: [40] },
    };
    const reduced = await transportPhotons(CHEST.decays, { ...options, histories: 300_000 });
    const histories = 4_000_000;
    const analogue = await transportPhotons(CHEST.decays, { ...options, histories, isAnalogue: true });
    const countsPerEvent = (0.8908 * sum(CHEST.decays.data)) / histories;
    const leftHalf = (image) => sum(image.filter((_, pixel) => pixel % 48 < 22));
    for (const window of [0, 1, 2]) {
      for (const part of ["primary", "scatter"]) {
        for (const measure of [sum, leftHalf]) {
          const expected = measure(reduced[window][part]);
          expectWithin(measure(analogue[window][part]) / expected, 3.5 * Math.sqrt(countsPerEvent / expected));
        }
      }
    }
  });

  it("tabulates lead's rare X-rays with little noise", async () => {
    // A lower window adds energies to the table, and so gives the rays of the line other random numbers.
    const xRays = async (...more) => {
      const options = { ...chest, muPerCm: VACUUM, geometry: orbit(1, 100, 48, 8), windows: [[[70, 85]], ...more] };
      return sum((await transportPhotons(POINT, options))[0].primary);
    };
    expectWithin((await xRays([[64, 70]])) / (await xRays()), 0.1);
  });

  it("blurs scatter by the distance of its source, as the analogue mode does", async () => {
    // The water is far from the source and close to the head, where the blur would be a sixth as wide.
    const options = {
      ...TECHNETIUM,
      camera: { psf: { sigmaSlope: 0.1, sigmaAtFaceMm: 1 } },
      muPerCm: volumeOf([16, 56, 16], 6, (_, y) => (y > 120 ? WATER_PER_CM : 0)),
      geometry: orbit(1, 170, 3, 8),
    };
    const central = async (more) => sum((await transportPhotons(POINT, { ...options, ...more }))[0].scatter);
    const [histories, expected] = [15_000_000, await central({ histories: 1_000_000 })];
    const countsPerEvent = (0.8908 * sum(POINT.data)) / histories;
    expectWithin((await central({ histories, isAnalogue: true })) / expected, 3 * Math.sqrt(countsPerEvent / expected));
  });

  it("stays unbiased when it draws the rare hard lines of I-123 more often", async () => {
    const camera = { collimator: { holeLengthMm: 24, holeDiameterMm: 1.5, septalThicknessMm: 0.2 } };
    const options = {
      ...chest,
      camera,
      radionuclide: "I-123",
      photopeakKeV: 159,
      windows: [[[143, 700]]],
      geometry: orbit(1, 120, 48, 8),
    };
    const run = async (more) => {
      const [{ primary, scatter }] = await transportPhotons(CHEST.decays, { ...options, ...more });
      return sum(primary) + sum(scatter);
    };
    const [histories, expected] = [2_000_000, await run()];
    const countsPerEvent = (0.864 * sum(CHEST.decays.data)) / histories;
    expectWithin((await run({ histories, isAnalogue: true })) / expected, 3.5 * Math.sqrt(countsPerEvent / expected));
  });

  it("gives the same result on one thread and on three, and another with another seed", async () => {
    const run = async (options) => (await transportPhotons(CHEST.decays, { ...chest, ...options }))[0].scatter;
    const [one, three, reseeded] = [await run({ threads: 1 }), await run({ threads: 3 }), await run({ seed: 2 })];
    const difference = (other) => sum(one, (count, pixel) => Math.abs(count - other[pixel])) / sum(one);
    expect(difference(three)).toBeLessThan(1e-5);
    expect(difference(reseeded)).toBeGreaterThan(1e-3);
  });
});

describe("input", () => {
  it("gives no counts for no activity", async () => {
    const [{ primary, scatter }] = await transportPhotons(
      volumeOf([2, 2, 2], 4, () => 0),
      { ...chest, camera: PSF_CAMERA },
    );
    expect([primary, scatter].map((image) => image.every((count) => count === 0))).toEqual([true, true]);
  });

  it.each([
    [{ radionuclide: "Ga-67" }, /emission lines for Tc-99m/],
    [{ camera: {} }, /collimator or a psf/],
    [{ windows: [[[300, 400]]] }, /no photons that could reach/],
    [{ windows: [[[154, 126]]] }, /is empty/],
  ])("refuses %o", async (change, message) => {
    const run = transportPhotons(CHEST.decays, { ...chest, ...change });
    await expect(run).rejects.toThrow(InputError);
    await expect(run).rejects.toThrow(message);
  });
});
