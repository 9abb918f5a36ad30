import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  BUILT_IN_CAMERAS,
  builtInCamera,
  calibrateCamera,
  checkCamera,
  encodeInterfileProjections,
  encodeNifti,
  memoryFile,
  readCamera,
  reconstructSpect,
} from "../../dist/index.js";
import { calibrate } from "../../dist/spect/calibration.js";
import {
  BINS,
  ballScan,
  leftDuring,
  mu,
  PIXEL_MM,
  SECONDS,
  SENSITIVITY,
  TC_99M_SECONDS,
  VIEWS,
  VOLUME_ML,
} from "../support/ball-scan.js";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const study = (scan, camera) => ({ scan, camera, attenuation: { mu } });
const gains = (scan, camera, warnings = []) => calibrate(scan, scan.windows[0], camera, {}, warnings).countsPerMl;
const totalOfView = ({ windows: [{ counts }] }, view) =>
  counts.subarray(view * BINS ** 2, (view + 1) * BINS ** 2).reduce((a, b) => a + b);

describe("decay and dead time", () => {
  test("each view is weighted by the decay while it was taken, which two heads share", () => {
    const scan = ballScan(100);
    for (const [view, gain] of gains(scan, {}).entries())
      expect(gain).toBeCloseTo(leftDuring((view % 12) * SECONDS), 9);
    expect(gains({ ...scan, isDecayCorrected: true }, {})).toEqual(Array(VIEWS).fill(1));
  });

  test.each([false, true])("paralysable losses are undone in every view (decay corrected: %s)", (isDecayCorrected) => {
    const scan = ballScan(2000, { deadTimeSeconds: 5e-6, isDecayCorrected });
    const warnings = [];
    const ideal = totalOfView(ballScan(2000, { isDecayCorrected: true }), 0);
    for (const [view, gain] of gains(scan, { deadTimeMicroseconds: 5 }, warnings).entries())
      expect(totalOfView(scan, view) / gain / ideal).toBeCloseTo(1, 5);
    expect(warnings.join()).toMatch(/Dead time lost up to 3\d%/);
  });

  test("dead time is not corrected twice, and an impossible rate is refused", () => {
    const scan = ballScan(2000);
    expect(gains({ ...scan, isDeadTimeCorrected: true }, { deadTimeMicroseconds: 2 })).toEqual(gains(scan, {}));
    expect(() => gains(scan, { deadTimeMicroseconds: 50 })).toThrow(/deadTimeMicroseconds/);
  });

  test("a reconstruction gives the activity at the start of the scan", async () => {
    const camera = { sensitivityCpsPerMBq: SENSITIVITY, deadTimeMicroseconds: 5 };
    const { image } = await reconstructSpect(study(ballScan(2000, { deadTimeSeconds: 5e-6 }), camera));
    const totalMBq = (image.data.reduce((a, b) => a + b) * PIXEL_MM ** 3) / 1e6;
    expect(Math.abs(totalMBq / 2000 - 1)).toBeLessThan(0.01);
  });
});

describe("calibration", () => {
  const assay = { activityMBq: 100 * 2 ** ((3 * 3600) / TC_99M_SECONDS), time: "2025-01-30T22:00" };
  const errorOf = ({ sensitivityCpsPerMBq }) => Math.abs(sensitivityCpsPerMBq / SENSITIVITY - 1);

  test("an assay before midnight gives the sensitivity, whatever the camera held before", async () => {
    const { camera, activityAtScanMBq } = await calibrateCamera(
      study(ballScan(100), { sensitivityCpsPerMBq: 5 }),
      assay,
    );
    expect(activityAtScanMBq).toBeCloseTo(100, 6);
    expect(errorOf(camera)).toBeLessThan(0.01);
    expect(() => gains(ballScan(1, { radionuclide: "I-123" }), camera)).toThrow(/calibrated for Tc-99m/);
    const [narrow, warnings] = [ballScan(1), []];
    narrow.windows[0].rangesKeV = [[130, 151]];
    gains(narrow, camera, warnings);
    expect(warnings.join()).toMatch(/calibrated with a window of 126.5–154.6 keV/);
  });

  test("a phantom longer than the field of view needs a sphere inside it", async () => {
    const cut = study(ballScan(100, { rows: 14 }));
    const inSphere = (centreMm) => ({
      ...assay,
      uniform: { volumeMl: VOLUME_ML, sphere: { centreMm, diameterMm: 60 } },
    });
    await expect(calibrateCamera(cut, assay)).rejects.toThrow(/end of the field of view/);
    expect(errorOf((await calibrateCamera(cut, inSphere([0, 0, 0]))).camera)).toBeLessThan(0.01);
    for (const x of [40, 60, 70])
      await expect(calibrateCamera(cut, inSphere([x, 0, 0]))).rejects.toThrow(/not uniform/);
  });

  const folder = scratchFolder();
  test("spect calibrate turns a built-in camera's counts into kBq/mL", () => {
    const files = { ...encodeInterfileProjections(ballScan(100), "ball"), "mu.nii": encodeNifti(mu) };
    for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
    const scan = [join(folder, "ball.hs"), "--mu", join(folder, "mu.nii")];
    const reconstruct = (camera) => [
      "spect",
      "reconstruct",
      ...scan,
      "--camera",
      camera,
      "--out",
      join(folder, "x.nii"),
    ];
    const command = [
      "spect",
      "calibrate",
      ...scan,
      "--camera=ge-lehr",
      "--activity-mbq=100",
      "--out",
      join(folder, "c.json"),
    ];
    expect(succeeds(reconstruct("GE LEHR")).stdout).toContain("counts/mL");
    expect(refusal(reconstruct("ge-lher"))).toMatch(/no such file.*ge-lehr/);
    expect(refusal(command)).toMatch(/--assay-time or --hours-since-assay/);
    succeeds(command, "--hours-since-assay=0");
    expect(readJson(folder, "c.json")).toMatchObject({ ...builtInCamera("ge-lehr"), photopeakKeV: 140.5 });
    expect(succeeds(reconstruct(join(folder, "c.json"))).stdout).toContain("kBq/mL");
  }, 30_000);
});

describe("camera files", () => {
  const read = (text) => readCamera(memoryFile({ "camera.json": text }, "camera.json"));

  test("built-in cameras are valid, listed, and carry neither photopeak nor sensitivity", async () => {
    const listing = succeeds("spect", "cameras").stdout;
    for (const [name, camera] of BUILT_IN_CAMERAS) {
      expect(Object.keys(checkCamera(camera))).toEqual(["name", "source", "collimator", "intrinsicFwhmMm"]);
      expect(listing).toContain(name);
    }
    expect(await read(succeeds("spect", "cameras", "siemens-melp").stdout)).toEqual(builtInCamera("siemens-melp"));
  });

  test("comments, trailing commas, quoted numbers and nulls give the same camera", async () => {
    const text = '\ufeff// room 2\r\n{"photopeakKeV": "208", "angleZero": " Anterior", "sensitivityCpsPerMBq": null,}';
    expect(await read(text)).toEqual({ photopeakKeV: 208, angleZero: "anterior" });
    await expect(read('{\n"intrinsicFwhmMm": 3,8}')).rejects.toThrow(/invalid character '8' at 2:22/);
  });

  test("a misspelt key and a value in cm are named", async () => {
    await expect(read('{"sensitivity": 9}')).rejects.toThrow(/sensitivity/);
    await expect(read('{"intrinsicFwhmMm": 0.38}')).rejects.toThrow(/intrinsicFwhmMm is 0.38.*unit/);
  });
});
