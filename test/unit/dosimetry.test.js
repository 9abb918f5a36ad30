import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { encodeInterfileProjections, encodeNifti } from "../../dist/index.js";
import { ballScan, mu, SENSITIVITY, TC_99M_SECONDS } from "../support/ball-scan.js";
import { readJson, scratchFolder, succeeds } from "../support/cli.js";

const folder = scratchFolder();
const path = (name) => join(folder, name);
const errorOf = (found, truth) => Math.abs(found / truth - 1);

/** In the hottest scan, dead time takes a third of the counts and decay a tenth. */
function scanArguments(name, activityMBq, facts) {
  const files = encodeInterfileProjections(ballScan(activityMBq, { deadTimeSeconds: 5e-6, ...facts }), name);
  for (const [file, contents] of Object.entries(files)) writeFileSync(path(file), contents);
  return [path(`${name}.hs`), "--mu", path("mu.nii"), "--threads=1"];
}

test("calibrate, quantify and time-course recover a closed-form washout through decay and dead time", () => {
  writeFileSync(path("mu.nii"), encodeNifti(mu));
  const camera = { psf: { sigmaSlope: 0, sigmaAtFaceMm: 0.3 }, deadTimeMicroseconds: 5 };
  writeFileSync(path("plain.json"), JSON.stringify(camera));
  const assay = [`--activity-mbq=${500 * 2 ** (7200 / TC_99M_SECONDS)}`, "--assay-time=2025-01-30T23:00"];
  succeeds(
    "spect",
    "calibrate",
    scanArguments("phantom", 500),
    assay,
    "--camera",
    path("plain.json"),
    "--out",
    path("site.json"),
  );
  expect(errorOf(readJson(path("site.json")).sensitivityCpsPerMBq, SENSITIVITY)).toBeLessThan(0.01);

  const [startMBq, halfLifeHours] = [2400, 4];
  const results = [1, 6, 20].map((hours) => {
    const activityMBq = startMBq * 2 ** (-hours / halfLifeHours);
    const times = {
      injectionTime: "2025-02-03T00:00:00",
      startTime: `2025-02-03T${`${hours}`.padStart(2, "0")}:00:00`,
    };
    const options = ["--sphere=0,0,0,120", "--camera", path("site.json"), "--out", path(`${hours}h`)];
    succeeds("spect", "quantify", scanArguments(`scan-${hours}`, activityMBq, times), options);
    expect(errorOf(readJson(path(`${hours}h`), "results.json").lesions[0].activityMBq, activityMBq)).toBeLessThan(0.01);
    return path(`${hours}h`);
  });

  succeeds("spect", "time-course", results, "--out", path("course"));
  const [lesion] = readJson(path("course"), "results.json").lesions;
  expect(errorOf(lesion.effectiveHalfLifeHours, halfLifeHours)).toBeLessThan(0.002);
  expect(errorOf(lesion.timeIntegratedActivity, (startMBq * halfLifeHours) / Math.LN2)).toBeLessThan(0.01);
});
