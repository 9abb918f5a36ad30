// SPECT studies as files: whatever their form, the same patient gives the same numbers.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { voxelCentreMm } from "../../dist/core/grid.js";
import {
  checkCamera,
  convertFile,
  encodeNifti,
  gatherFiles,
  identifyFiles,
  labelOutlines,
  memoryFile,
  memoryFolder,
  quantifySpect,
  quantifySpectBeds,
  readLabels,
  readProjectionBeds,
  readProjections,
  readStudyCt,
  readStudyLabels,
  readVolume,
  reconstructSpect,
  reconstructSpectBeds,
  withStatedFacts,
} from "../../dist/index.js";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";
import { FRAME_OF_REFERENCE, PATIENT, rtStruct, saveFiles, segmentation } from "../support/dicom.js";
import { inOtherAxisOrder, slicerSegmentation } from "../support/image-files.js";
import { BALL_CONTOURS, BALL_LABELS, BALLS, CAMERA, ROD_CT, rodCtFiles, rodProjections } from "../support/rod-study.js";

const OPTIONS = { scatter: "none", threads: 1, iterations: 4, isPositionFixed: true, background: "uniform" };
const NAMES = BALLS.map(({ name }) => name);
const TRUTH = BALLS.map(({ kBqPerMl }) => kBqPerMl);
const PROJECTIONS = rodProjections();
const OUTLINES = labelOutlines({ volume: BALL_LABELS });

const open = (bytes, name = "a") => memoryFile({ [name]: bytes }, name);
const studyOf = (scan, ct = ROD_CT) => ({ scan, camera: CAMERA, attenuation: { ct } });
const readStudy = async (bytes = PROJECTIONS) => studyOf(await readProjections(open(bytes)));
const concentrations = ({ lesions }) => lesions.map(({ concentration }) => concentration);
const quantify = async (study, outlines = OUTLINES, options = {}) =>
  (await quantifySpect(study, outlines, { ...OPTIONS, ...options })).results;

function expectWithin(fraction, values, expected) {
  expect(values).toHaveLength(expected.length);
  for (const [index, value] of values.entries()) expect(Math.abs(value / expected[index] - 1)).toBeLessThan(fraction);
}

function meanAround(image, centreMm, radiusMm) {
  const near = image.data.filter(
    (_, voxel) => Math.hypot(...voxelCentreMm(image, voxel).map((mm, axis) => mm - centreMm[axis])) < radiusMm,
  );
  return near.reduce((a, b) => a + b) / near.length;
}

const standard = concentrations(await quantify(await readStudy()));

describe("the same study", () => {
  test.each([0, 90, 180].flatMap((startDeg) => ["CC", "CW"].map((direction) => ({ startDeg, direction }))))(
    "from $startDeg° $direction gives the true concentrations, without a warning",
    async (orbit) => {
      const results = await quantify(await readStudy(rodProjections(orbit)));
      expectWithin(0.03, concentrations(results), TRUTH);
      expectWithin(0.002, concentrations(results), standard);
      expect(results.warnings).toEqual([]);
    },
  );

  test.each(["a.hs", "a.dcm"])("converted to %s gives the same result", async (name) => {
    const files = await gatherFiles((await convertFile(open(PROJECTIONS), name)).files);
    expectWithin(
      1e-6,
      concentrations(await quantify(studyOf(await readProjections(memoryFile(files, name))))),
      standard,
    );
  });

  test("with its CT as DICOM, or in another axis order, gives the same result", async () => {
    const { scan } = await readStudy();
    for (const file of [memoryFolder(rodCtFiles("ct")), open(encodeNifti(inOtherAxisOrder(ROD_CT)), "ct.nii")])
      expectWithin(1e-5, concentrations(await quantify(studyOf(scan, await readVolume(file)))), standard);
  });

  test.each([
    ["NIfTI in another axis order", "a.nii", 1e-5, () => encodeNifti(inOtherAxisOrder(BALL_LABELS))],
    ["a Slicer segmentation", "a.seg.nrrd", 1e-5, () => slicerSegmentation(BALL_LABELS, NAMES)],
    ["DICOM SEG", "a.dcm", 1e-5, () => segmentation(BALL_LABELS, NAMES)],
    ["RTSTRUCT", "a.dcm", 0.01, () => rtStruct(BALL_CONTOURS)],
  ])("with its outlines as %s gives the same result, by name", async (_, name, tolerance, encode) => {
    const labels = await readLabels(memoryFile({ [name]: encode(), "a.tsv": "index\tname\n1\tupper\n2\tlower" }, name));
    const results = await quantify(await readStudy(), labelOutlines(labels));
    expectWithin(tolerance, concentrations(results), standard);
    expect(results.lesions.map((lesion) => lesion.name)).toEqual(NAMES);
  });

  test("beside another in one process is not disturbed by it", async () => {
    const studies = [await readStudy(), await readStudy(rodProjections({ rows: 20, zMm: 30, startDeg: 45 }))];
    const alone = await reconstructSpect(studies[0], OPTIONS);
    const [together] = await Promise.all(studies.map((study) => reconstructSpect(study, OPTIONS)));
    expect(Buffer.from(together.image.data.buffer).equals(Buffer.from(alone.image.data.buffer))).toBe(true);
  });
});

describe("faults that other tools let through", () => {
  test("a mask of the lesions alone gets a fitted background", async () => {
    const [{ tissues }] = (await quantify(await readStudy())).lesions;
    expectWithin(0.03, [tissues.find(({ label }) => label === 0).concentration], [20]);
  });

  test("an orbit inside the image grid works, and warns only where tissue lies behind the face", async () => {
    const { scan } = await readStudy();
    const at = (radiusMm) => quantify(studyOf(withStatedFacts([scan], { radius: [radiusMm] })[0]));
    const [clear, through] = [await at(85), await at(60)];
    expectWithin(1e-3, concentrations(clear), standard);
    expect([clear.warnings, through.warnings]).toEqual([[], [expect.stringMatching(/behind the collimator's face/)]]);
  });

  test("dead rows with stray counts are left out", async () => {
    const { scan } = await readStudy(rodProjections({ rows: 56 }));
    const { counts } = scan.windows[0];
    for (let pixel = 0; pixel < counts.length; pixel++)
      if (Math.abs((Math.floor(pixel / 32) % 56) - 27.5) > 19) counts[pixel] = Number(pixel % 97 === 0);
    const results = await quantify(studyOf(scan));
    expect(results.provenance.settings.rows).toEqual([10, 45]);
    expectWithin(0.002, concentrations(results), standard);
  });

  test("µ in 1/mm, and an intrinsic resolution in cm, are refused", async () => {
    const mu = { ...ROD_CT, data: Float32Array.from(ROD_CT.data, (hounsfield) => 0.015 * (1 + hounsfield / 1000)) };
    await expect(quantify({ ...(await readStudy()), attenuation: { mu } })).rejects.toThrow(/must be in 1\/cm/);
    expect(() => checkCamera({ intrinsicFwhmMm: 0.38 })).toThrow(/intrinsicFwhmMm is 0.38/);
  });

  test("a scan without a radius asks for one by name", async () => {
    const { scan } = await readStudy();
    const geometry = { ...scan.geometry, radiiMm: undefined };
    await expect(quantify(studyOf({ ...scan, geometry }))).rejects.toThrow(/give --radius/);
  });

  test("each head's scatter comes from its own views", async () => {
    const { scan } = await readStudy();
    const [{ counts }] = scan.windows;
    // A flat spectrum under the peak, three times as high in the second head.
    const perKeV = counts.map((_, pixel) => (pixel < counts.length / 2 ? 1 : 3));
    const window = (low, high) => ({ rangesKeV: [[low, high]], counts: perKeV.map((level) => level * (high - low)) });
    const peak = { ...window(126, 154), counts: counts.map((count, pixel) => count + 28 * perKeV[pixel]) };
    const windows = [window(154, 160), peak, window(120, 126)];
    expectWithin(
      0.01,
      concentrations(await quantify(studyOf({ ...scan, windows }), OUTLINES, { scatter: "tew" })),
      standard,
    );
  });

  test("a vendor that was never checked is held against the CT", async () => {
    const { scan } = await readStudy(rodProjections({ Manufacturer: "Philips", startDeg: 30 }));
    const warningWith = async (change) => {
      const geometry = { ...scan.geometry, ...change };
      return (await reconstructSpect(studyOf({ ...scan, geometry }), { ...OPTIONS, iterations: 1 })).warnings.at(-1);
    };
    const turned = (angleOf) => ({ anglesDeg: scan.geometry.anglesDeg.map(angleOf) });
    expect(await warningWith({})).toMatch(/never checked.*It agrees/);
    expect(await warningWith(turned((angle) => 420 - angle))).toMatch(/better with the rotation reversed/);
    expect(await warningWith(turned((angle) => angle + 90))).toMatch(/better turned by 90°/);
    expect(await warningWith({ centreMm: [0, 24, 0] })).toMatch(/better at another table height/);
  });
});

describe("several beds", () => {
  const bedsOf = async (attributes) => {
    const files = {
      feet: rodProjections({ rows: 20, zMm: -44, hours: 0, startDeg: 90, direction: "CW", ...attributes }),
      head: rodProjections({ rows: 20, zMm: 42, hours: 2, ...attributes }),
    };
    return (await readProjectionBeds(memoryFolder(files))).map((scan) => studyOf(scan));
  };

  test.each([undefined, "DECY"])(
    "each fit the lesion that they hold, at the first bed's time (%s)",
    async (CorrectedImage) => {
      const { results } = await quantifySpectBeds(await bedsOf({ CorrectedImage }), OUTLINES, OPTIONS);
      expectWithin(0.01, concentrations(results), standard);
      expect(results).toMatchObject({
        referenceTime: "2025-01-31T10:00:00",
        lesions: [{ bed: 1 }, { bed: 2 }],
        warnings: [],
      });
    },
  );

  test("join into one image with no step between them", async () => {
    const { image } = await reconstructSpectBeds(await bedsOf(), OPTIONS);
    expect(image.shape).toEqual([32, 32, 34]);
    const rod = [-84, -12, 0, 12, 84].map((z) => meanAround(image, [12, -18, z], 15));
    expectWithin(0.03, rod, Array(5).fill(20));
    // The lower bed is interpolated between its slices, which blurs a ball but keeps the activity around it.
    const balls = (volume) => BALLS.map(({ centreMm }) => meanAround(volume, centreMm, 27));
    expectWithin(0.03, balls(image), balls((await reconstructSpect(await readStudy(), OPTIONS)).image));
  });

  test("without their times say that decay between them is not corrected", async () => {
    const { warnings } = await reconstructSpectBeds(await bedsOf({ AcquisitionTime: undefined }), OPTIONS);
    expect(warnings).toEqual([expect.stringMatching(/decay from one bed to the next/)]);
  });

  test("are told from a repeated scan, which is a choice", async () => {
    const folder = memoryFolder({ early: PROJECTIONS, late: rodProjections({ hours: 1 }) });
    await expect(readProjectionBeds(folder)).rejects.toThrow(/2 choices.*early.*late/s);
    expect((await identifyFiles(folder)).map(({ paths }) => paths)).toEqual([["early"], ["late"]]);
  });
});

describe("a folder of mixed DICOM", () => {
  const elsewhere = { FrameOfReferenceUID: "2.25.200", SeriesInstanceUID: "2.25.3", KVP: 80 };
  const study = {
    "nm/1": PROJECTIONS,
    ...rodCtFiles("ct/", { KVP: 130 }),
    ...rodCtFiles("diagnostic/", elsewhere),
    "outlines.dcm": rtStruct(BALL_CONTOURS),
    "old-outlines.dcm": rtStruct(BALL_CONTOURS, "2.25.200"),
    "camera.json": JSON.stringify(CAMERA),
  };
  const [folder, out] = [saveFiles(scratchFolder(), study), scratchFolder()];
  const flags = ["--camera", join(folder, "camera.json"), "--scatter", "none", "--threads", 1, "--iterations", 4];

  test("gives its own CT and outlines to spect quantify, and no result names the patient", () => {
    succeeds("spect", "quantify", folder, "--out", out, flags, "--fixed-position");
    const results = readJson(out, "results.json");
    expectWithin(0.03, concentrations(results), TRUTH);
    expect(results).toMatchObject({ provenance: { settings: { kVp: 130 } }, lesions: NAMES.map((name) => ({ name })) });
    const written = readdirSync(out).map((name) => readFileSync(join(out, name), "latin1"));
    for (const identifier of [...Object.values(PATIENT), "Doe"]) expect(written.join()).not.toContain(identifier);
  });

  test("lists the choices where its CTs are several, or none is the scan's", async () => {
    const second = rodCtFiles("thin/", { SeriesInstanceUID: "2.25.4" });
    await expect(readStudyCt(memoryFolder({ ...study, ...second }))).rejects.toThrow(
      /2 choices.*--ct.*ct\/0.*thin\/0/s,
    );
    const foreign = memoryFolder({ nm: PROJECTIONS, ...rodCtFiles("ct", elsewhere), rt: study["old-outlines.dcm"] });
    await expect(readStudyCt(foreign)).rejects.toThrow(/No CT.*frame of reference.*--ct/);
    await expect(readStudyLabels(foreign)).rejects.toThrow(/No outlines.*--labels/);
  });

  test("refuses outlines from another examination, and warns of such a CT", async () => {
    const other = join(out, "other");
    const labels = ["--labels", join(folder, "old-outlines.dcm")];
    expect(refusal("spect", "quantify", folder, "--out", other, labels, flags)).toMatch(/--assume-aligned/);
    expect(existsSync(other)).toBe(false);
    const ct = await readVolume(memoryFile(study, "diagnostic/0"));
    expect((await quantify(studyOf((await readStudy()).scan, ct))).warnings).toEqual([
      expect.stringMatching(/CT has another DICOM frame of reference/),
    ]);
  });

  test.each([
    ["image.nii.gz", "kBq/mL", 20],
    ["image.hv", "kBq/mL", 20],
    ["image.dcm", "Bq/mL", 20_000],
  ])("is reconstructed to %s in %s, with its times, radionuclide and frame of reference", async (name, unit, level) => {
    succeeds("spect", "reconstruct", folder, "--out", join(out, name), flags, "--injection-time", "2025-01-31 07:30");
    const image = await readVolume(await new Inputs().open(join(out, name), "image"));
    expect(image).toMatchObject({
      unit,
      radionuclide: "Tc-99m",
      referenceTime: "2025-01-31T10:00:00",
      injectionTime: "2025-01-31T07:30:00",
      frameOfReferenceUid: FRAME_OF_REFERENCE,
    });
    expectWithin(0.03, [meanAround(image, [12, -18, 0], 20)], [level]);
  });

  test("is sorted for a page, with every other kind of file", async () => {
    const mu = { ...ROD_CT, data: Float32Array.from(ROD_CT.data, (hounsfield) => 0.15 * (1 + hounsfield / 1000)) };
    const others = {
      ...(await gatherFiles((await convertFile(open(PROJECTIONS), "views.hs")).files)),
      "ct.nii": encodeNifti(ROD_CT),
      "mu.nii": encodeNifti(mu),
      "labels.nii": encodeNifti(BALL_LABELS),
      "blood.csv": "Time (min);Plasma\n1;2",
      "tacs.tsv": "frame_start\tframe_end\tputamen\n0\t10\t5",
      "pet.nii": encodeNifti({ ...mu, shape: [64, 64, 10] }),
      "notes.md": "Call the ward.",
    };
    const items = await identifyFiles(memoryFolder({ ...study, ...others }));
    expect(Object.fromEntries(items.map(({ role, paths }) => [paths[0], `${role} ${paths.length}`]))).toEqual({
      "nm/1": "projections 1",
      "ct/0": "CT 20",
      "diagnostic/0": "CT 20",
      "outlines.dcm": "outlines 1",
      "old-outlines.dcm": "outlines 1",
      "camera.json": "camera 1",
      "views.hs": "projections 2",
      "ct.nii": "CT 1",
      "mu.nii": "attenuation map 1",
      "labels.nii": "outlines 1",
      "blood.csv": "blood table 1",
      "tacs.tsv": "region table 1",
      "pet.nii": "PET 1",
      "notes.md": "unknown 1",
    });
    expect(items.filter(({ problem }) => problem).map(({ file }) => file.name)).toEqual(["pet.nii", "notes.md"]);
    expect(await readVolume(items.find(({ paths }) => paths[0] === "diagnostic/0").file)).toMatchObject({ kVp: 80 });
  });
});

test("a label map's names are counted for a page", async () => {
  const files = { "labels.nii": encodeNifti(BALL_LABELS), "labels.tsv": "index\tname\n1\tball" };
  expect(await identifyFiles(memoryFolder(files))).toMatchObject([{ summary: "1 name" }]);
});

test("options restore all that an anonymiser removed", async () => {
  const { scan } = await readStudy();
  const rotation = { AngularStep: 15, ActualFrameDuration: undefined };
  const emptied = { AcquisitionDate: "", AcquisitionTime: "", RadiopharmaceuticalInformationSequence: undefined };
  const bare = await readStudy(
    rodProjections({ ...emptied, rotation, heads: [{ StartAngle: 0 }, { StartAngle: 180 }] }),
  );
  const stated = {
    radius: [100],
    centre: [0, 0, 0],
    secondsPerView: 60,
    radionuclide: "tc99m",
    scanTime: "2025-01-31T10:00",
  };
  expect(withStatedFacts([bare.scan], stated)[0]).toMatchObject(scan);
  expect(() => withStatedFacts([scan], { radius: [100, 110] })).toThrow(/one for each of 24 views/);
  expect(() => withStatedFacts([scan], { injectionTime: "2025-02-01T10:00" })).toThrow(/before the injection/);
});
