import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { randomNormal } from "d3-random";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../dist/core/random.js";
import { fitTimeCourse } from "../../dist/index.js";
import { expectOwnFolder, readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const LU_177_HOURS = 6.647 * 24;
const HOURS = [4, 24, 96, 168];
const washout = (halfLife) => (hours) => 10 * 2 ** (-hours / halfLife);
const withUptake = (halfLife, halfTime) => (hours) => washout(halfLife)(hours) * (1 - 2 ** (-hours / halfTime));
const integralOf = (halfLife, halfTime = 0) => (10 * (halfLife - 1 / (1 / halfLife + 1 / halfTime))) / Math.LN2;

/** A 5 mL lesion. */
function lesion(activityMBq, fields = {}) {
  const concentration = 200 * activityMBq;
  return { label: 1, name: "sphere 1", volumeMl: 5, concentration, standardError: concentration / 50, ...fields };
}

function timePoint(hours, lesions, settings = {}, fields = {}) {
  const all = { radionuclide: "Lu-177", decayTo: "scan", hoursSinceInjection: hours, secondsPerView: 20, ...settings };
  return { formatVersion: 1, unit: "kBq/mL", warnings: [], lesions, provenance: { settings: all }, ...fields };
}

const series = (curve, times = HOURS, settings = {}, fields = () => ({})) =>
  times.map((hours) => timePoint(hours, [lesion(curve(hours))], settings, fields(hours)));
const clock = (hours) => ({ referenceTime: new Date(Date.UTC(2025, 0, 31, 10 + hours)).toISOString().slice(0, 19) });

function expectWashout({ lesions: [found] }, halfLife = 50) {
  expect(found.effectiveHalfLifeHours).toBeCloseTo(halfLife, 3);
  expect(found.timeIntegratedActivity / integralOf(halfLife)).toBeCloseTo(1, 4);
}

describe("curves", () => {
  test("a mono-exponential gives its half-life, integral and extrapolated shares, in any order of files", () => {
    const results = fitTimeCourse(series(washout(50), [96, 4, 168, 24], { injectedMBq: 7400 }));
    expectWashout(results);
    const [found] = results.lesions;
    expect(found.model).toBe("mono-exponential");
    expect(found.extrapolated.before).toBeCloseTo(1 - 2 ** (-4 / 50), 4);
    expect(found.extrapolated.after).toBeCloseTo(2 ** (-168 / 50), 4);
    expect(found.timeIntegratedActivityCoefficientHours).toBeCloseTo(integralOf(50) / 7400, 5);
    expect(results.warnings).toEqual([]);
  });

  test("uptake is fitted where the early point shows it", () => {
    const [found] = fitTimeCourse(series(withUptake(60, 5))).lesions;
    expect(found.model).toBe("uptake-washout");
    expect(found.uptakeHalfTimeHours).toBeCloseTo(5, 2);
    expect(found.effectiveHalfLifeHours).toBeCloseTo(60, 2);
    expect(found.timeIntegratedActivity / integralOf(60, 5)).toBeCloseTo(1, 4);
  });

  test("two points give the textbook error of the half-life, and calibration widens only the integral", () => {
    const points = series(washout(50), [24, 168]);
    const [plain, uncertain] = [0, 10].map(
      (calibrationErrorPercent) =>
        fitTimeCourse(points, { repeatabilityPercent: 0, calibrationErrorPercent }).lesions[0],
    );
    const expected = (50 * Math.SQRT2 * 0.02) / ((Math.LN2 * 144) / 50);
    expect(plain.standardErrors.effectiveHalfLifeHours / expected).toBeCloseTo(1, 1);
    expect(uncertain.intervals95.effectiveHalfLifeHours).toEqual(plain.intervals95.effectiveHalfLifeHours);
    const relative = ({ standardErrors }) => standardErrors.timeIntegratedActivity / integralOf(50);
    expect(relative(uncertain)).toBeCloseTo(Math.hypot(relative(plain), 0.1), 2);
  });

  test("a half-life longer than the physical one is held at it, with warnings", () => {
    const { lesions, warnings } = fitTimeCourse(series(washout(400)), { model: "mono-exponential" });
    expect(lesions[0].effectiveHalfLifeHours).toBeCloseTo(LU_177_HOURS, 6);
    expect(warnings.join()).toMatch(/more slowly than Lu-177 decays.*after the last/);
  });

  test("a fast early phase is flagged", () => {
    const curve = (hours) => washout(60)(hours) + 3 * washout(3)(hours);
    expect(fitTimeCourse(series(curve)).warnings.join()).toMatch(/does not follow the model/);
  });

  test.each([
    ["two points", [24, 168], 0],
    ["three points", [24, 96, 168], 0],
    ["four points", HOURS, 0],
    ["three points with uptake", [4, 24, 168], 3],
    ["four points with slight uptake", HOURS, 1.2],
    ["four points with slow uptake", HOURS, 6],
  ])(
    "intervals hold the truth: %s",
    (_, times, halfTime) => {
      const trials = 1000;
      const random = seededRandom(7);
      const normal = randomNormal.source(random)();
      const held = { timeIntegratedActivity: 0, effectiveHalfLifeHours: 0 };
      for (let trial = 0; trial < trials; trial++) {
        const [halfLife, noiseAt10MBq] = [30 + 80 * random(), 0.1 + 0.4 * random()];
        const points = times.map((hours) => {
          const truth = withUptake(halfLife, halfTime)(hours);
          const error = noiseAt10MBq * Math.sqrt(truth / 10);
          return timePoint(hours, [
            lesion(truth * (1 + 0.05 * normal()) + error * normal(), { standardError: 200 * error }),
          ]);
        });
        const { intervals95 } = fitTimeCourse(points).lesions[0];
        const truths = { timeIntegratedActivity: integralOf(halfLife, halfTime), effectiveHalfLifeHours: halfLife };
        for (const [key, truth] of Object.entries(truths))
          held[key] += intervals95[key][0] <= truth && truth <= intervals95[key][1];
      }
      for (const count of Object.values(held)) {
        expect(count / trials).toBeGreaterThan(0.93);
        expect(count / trials).toBeLessThan(0.985);
      }
    },
    30_000,
  );
});

describe("time points", () => {
  test("a correction to injection is undone", () => {
    const corrected = (hours) => washout(50)(hours) * 2 ** (hours / LU_177_HOURS);
    const points = series(corrected, HOURS, { decayTo: "injection" }, () => clock(0));
    points[1] = series(washout(50), [24], {}, clock)[0];
    expectWashout(fitTimeCourse(points));
    expectWashout(fitTimeCourse(points, { injectionTime: "2025-01-31 10:00" }));
  });

  test("times come from the clock, or from the options", () => {
    const points = series(washout(50), HOURS, { hoursSinceInjection: undefined }, clock);
    expect(() => fitTimeCourse(points)).toThrow(/--injection-time or --hours/);
    expect(() => fitTimeCourse(points, { injectionTime: "01/02/2025 10:00" })).toThrow(/such as 2025-01-31T14:05/);
    expectWashout(fitTimeCourse(points, { injectionTime: "2025-01-31T10:00" }));
    expectWashout(fitTimeCourse(points, { hours: HOURS }));
    points[0].provenance.settings.hoursSinceInjection = 4;
    expectWashout(fitTimeCourse(points));
    points[2].provenance.settings.hoursSinceInjection = 1;
    expect(() => fitTimeCourse(points)).toThrow(/95.0 h apart/);
  });

  test("counts are compared as rates, and never with kBq/mL", () => {
    const points = HOURS.map((hours) =>
      timePoint(hours, [lesion((washout(50)(hours) * hours) / 1000)], { secondsPerView: hours }, { unit: "counts/mL" }),
    );
    const results = fitTimeCourse(points);
    expectWashout(results);
    expect(results.unit).toBe("cps");
    expect(() => fitTimeCourse([...points, ...series(washout(50), [200])])).toThrow(/some in counts/);
  });

  test("named lesions are matched by name, and a missing one is reported", () => {
    const points = HOURS.map((hours, index) =>
      timePoint(hours, [
        lesion(washout(50)(hours), { name: index ? "Liver" : "liver", label: 1 + index }),
        ...(index ? [lesion(washout(30)(hours), { name: "rib", label: 1 })] : []),
      ]),
    );
    const { lesions, warnings } = fitTimeCourse(points);
    expect(lesions.map((found) => Math.round(found.effectiveHalfLifeHours))).toEqual([50, 30]);
    expect(warnings.join()).toMatch(/rib is in only 3 of the 4/);
  });

  test("lesions clicked in another order are refused, but a moved patient is not", () => {
    const at = (hours, xs) =>
      timePoint(
        hours,
        xs.map((x, index) =>
          lesion(washout(50)(hours), { label: index + 1, name: `point ${index + 1}`, centreMm: [x, 0, 0] }),
        ),
      );
    expectWashout(fitTimeCourse([at(24, [0, 60]), at(96, [300, 365])]));
    expect(() => fitTimeCourse([at(24, [0, 60]), at(96, [365, 300])])).toThrow(/same label or name/);
  });
});

describe("spect time-course", () => {
  const folder = scratchFolder();
  const paths = HOURS.map((hours) => {
    const path = join(folder, `patient-${hours}.json`);
    writeFileSync(path, JSON.stringify(timePoint(hours, [lesion(washout(50)(hours), { name: "=<b>" })])));
    return path;
  });

  test("writes results in which names stay text and no path appears", async () => {
    succeeds("spect", "time-course", paths, "--out", join(folder, "out"));
    await expectOwnFolder(join(folder, "out"), "spect time-course");
    expectWashout(readJson(folder, "out", "results.json"));
    const [page, tsv] = ["report.html", "results.tsv"].map((name) => readFileSync(join(folder, "out", name), "utf8"));
    expect(page).toContain("<svg");
    expect(page).not.toMatch(/<b>|patient-|NaN/);
    expect(tsv).toContain("'=<b>");
  });

  test("refuses a file that is not a SPECT result", () => {
    writeFileSync(join(folder, "other.json"), "{}");
    expect(refusal("spect", "time-course", paths[0], join(folder, "other.json"), "--out", join(folder, "no"))).toMatch(
      /other.json is not a results.json of spect quantify/,
    );
  });
});
