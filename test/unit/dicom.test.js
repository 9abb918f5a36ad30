import { deflateRawSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  centredGrid,
  describeFile,
  memoryFile,
  memoryFolder,
  openDynamicPet,
  readLabels,
  readProjections,
  readVolume,
} from "../../dist/index.js";
import {
  compressed,
  dicom,
  drug,
  nmFile,
  numbered,
  pixels,
  rtStruct,
  SYNTAX,
  segmentation,
  slice,
} from "../support/dicom.js";
import { framesOf, PET_SERIES, PET_VALUES, petSlices } from "../support/image-files.js";

const open = (bytes) => memoryFile({ "a.dcm": bytes }, "a.dcm");
const folderOf = (files) => memoryFolder(numbered(files));
const ramp = (length, Type = Uint16Array) => Type.from({ length }, (_, index) => (37 * index) % 1000);
const COMPRESSIONS = ["rle", "jpegLossless", "jpegLs", "jpeg2000"];

describe("projections", () => {
  const [BINS, ROWS, VIEWS] = [32, 32, 3];
  const counts = ramp(BINS * ROWS * VIEWS * 4);
  const standard = {
    bins: BINS,
    rows: ROWS,
    views: VIEWS,
    heads: [
      { StartAngle: 10, RadialPosition: [150, 160, 170] },
      { StartAngle: 190, RadialPosition: [151, 161, 171] },
    ],
    windowsKeV: [
      [166, 187],
      [187, 229],
    ],
    counts,
    rotation: { AngularStep: 60, RotationDirection: "CW" },
    PixelSpacing: [3, 4.5],
  };
  const read = (changes) => readProjections(open(nmFile({ ...standard, ...changes })));
  const headsWith = (first, second = first) => ({
    heads: [
      { StartAngle: 10, ...first },
      { StartAngle: 190, ...second },
    ],
  });

  test.each(["explicit", "implicit", ...COMPRESSIONS])(
    "from two heads in two windows, %s, keep every view's angle and radius",
    async (form) => {
      const isCompressed = COMPRESSIONS.includes(form);
      const plain = nmFile({ ...standard, syntax: isCompressed ? undefined : SYNTAX[form] });
      const { geometry, windows, viewStartSeconds } = await readProjections(
        open(isCompressed ? await compressed(plain, SYNTAX[form]) : plain),
      );
      expect(geometry).toMatchObject({
        binMm: 4.5,
        rowMm: 3,
        anglesDeg: [10, 310, 250, 190, 130, 70],
        radiiMm: [150, 160, 170, 151, 161, 171],
      });
      expect(viewStartSeconds).toEqual([0, 20, 40, 0, 20, 40]);
      expect(windows.map(({ rangesKeV }) => rangesKeV[0])).toEqual(standard.windowsKeV);
      expect(windows.flatMap((window) => [...window.counts]).join()).toBe(counts.join());
    },
  );

  test("with a file for each window read as one, from either file or their folder", async () => {
    const half = counts.length / 2;
    const files = numbered(
      standard.windowsKeV.map((limits, window) =>
        nmFile({ ...standard, windowsKeV: [limits], counts: counts.subarray(window * half, (window + 1) * half) }),
      ),
    );
    const { windows } = await read();
    expect((await readProjections(memoryFolder(files))).windows).toEqual(windows);
    expect((await readProjections(memoryFile(files, "1"))).windows).toEqual(windows.toReversed());
  });

  test("have their radius in the detector item, the rotation item, a private attribute, or nowhere", async () => {
    const radii = async (changes) => (await read({ ...headsWith(), ...changes })).geometry.radiiMm;
    expect(await radii(headsWith({ RadialPosition: 150 }, { RadialPosition: 170 }))).toEqual([
      150, 150, 150, 170, 170, 170,
    ]);
    expect(await radii({ rotation: { AngularStep: 60, RadialPosition: 200 } })).toEqual(Array(6).fill(200));
    const listed = [101, 102, 103, 104, 105, 106];
    expect(await radii({ Manufacturer: "Mediso", raw: { "00091026": { vr: "DS", Value: listed } } })).toEqual(listed);
    expect(await radii()).toBeUndefined();
  });

  test("from Siemens lie at the table's height, moved by its calibration", async () => {
    const matrix = [1, 0, 0, 1, 0, 1, 0, 2, 0, 0, 1, 3, 0, 0, 0, 1];
    const scan = await read({
      Manufacturer: "SIEMENS NM",
      ...headsWith({ ImagePositionPatient: [0, 0, 500] }),
      rotation: { AngularStep: 60, TableHeight: 150 },
      raw: { "00431002": { vr: "FL", Value: matrix } },
    });
    expect(scan).toMatchObject({ geometry: { centreMm: [1, -148, 500 - 46.5 + 3] }, isGeometryUnchecked: true });
  });

  test("that are stored mirrored are flipped, with a warning", async () => {
    const heads = [{ StartAngle: 0, ImageOrientationPatient: [1, 0, 0, 0, 0, -1] }];
    const { windows, warnings } = await read({ heads, views: 6 });
    expect([...windows[0].counts.subarray(0, BINS)]).toEqual([...counts.subarray(0, BINS)].reverse());
    expect(warnings.join()).toMatch(/mirrored/);
  });

  test.each([
    { RescaleSlope: 0.5, RescaleIntercept: 0 },
    { RealWorldValueMappingSequence: [{ RealWorldValueSlope: 0.5, RealWorldValueIntercept: 0 }] },
  ])("that are rescaled are scaled, with a warning that they may not be counts", async (scaling) => {
    const { windows, warnings } = await read(scaling);
    expect(windows[0].counts[1]).toBe(18.5);
    expect(warnings.join()).toMatch(/may not be counts/);
  });

  test.each([
    [{ ImageType: ["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"] }, /a reconstructed SPECT image/],
    [{ ImageType: ["ORIGINAL", "PRIMARY", "WHOLE BODY", "EMISSION"] }, /a planar image/],
    [{ heads: [{}, {}], rotation: { AngularStep: 60, StartAngle: 0 } }, /no StartAngle of its own/],
    [headsWith({ CollimatorType: "FANB" }), /only parallel holes/],
  ])("that cannot be placed are refused, saying why", async (changes, message) => {
    await expect(read(changes)).rejects.toThrow(message);
  });
});

describe("a CT series", () => {
  const stored = (z) => ramp(32 * 32, Int16Array).map((value, pixel) => (pixel === 5 ? -2000 : value + z));
  const attributes = { RescaleIntercept: -1024, KVP: 100, raw: { "00280120": { vr: "SS", Value: [-2000] } } };
  const files = [5, 0, 2.5].map((zMm) => slice(32, 32, stored(2 * zMm), zMm, attributes));
  const expected = [0, 5, 10].flatMap((z) => [...stored(z)].map((value) => (value === -2000 ? -1000 : value - 1024)));

  function deflated(bytes) {
    const metaEnd = 144 + Buffer.from(bytes).readUInt32LE(140);
    const meta = Buffer.from(dicom({ syntax: `${SYNTAX.explicit}.99` }));
    return Buffer.concat([meta.subarray(0, 144 + meta.readUInt32LE(140)), deflateRawSync(bytes.subarray(metaEnd))]);
  }

  test.each(["explicit", "deflated", ...COMPRESSIONS])(
    "that is %s is sorted by position, in HU, with its padding as air",
    async (form) => {
      const encode = (file) =>
        form === "explicit" ? file : form === "deflated" ? deflated(file) : compressed(file, SYNTAX[form]);
      const ct = await readVolume(folderOf(await Promise.all(files.map(encode))));
      expect(ct).toMatchObject({ shape: [32, 32, 3], unit: "HU", kVp: 100 });
      expect(ct.affine.flat()).toEqual([3, 0, 0, -10, 0, 2, 0, -20, 0, 0, 2.5, 0]);
      expect(ct.data.join()).toBe(expected.join());
    },
  );

  test.each([
    ["unused high bits", Uint16Array.of(0xf001, 0x0fff), { BitsStored: 12, RescaleIntercept: -1024 }, [-1023, 3071]],
    ["a sign in bit 12", Int16Array.of(0x0fff, 0x7001), { BitsStored: 12 }, [-1, 1]],
    ["a value beyond 16 bits", Uint16Array.of(0, 65535), { RescaleIntercept: -1024 }, [-1024, 64511]],
    ["a fraction", Int16Array.of(-2, 3), { RescaleSlope: 0.5 }, [-1, 1.5]],
  ])("keeps its values with %s, whether or not its slices are scaled alike", async (_, words, coding, values) => {
    const read = async (last) => {
      const slices = [slice(2, 1, Int16Array.of(0, 0), 0, coding), slice(2, 1, words, 1, coding), last];
      return [...(await readVolume(folderOf(slices))).data.subarray(2)];
    };
    expect(await read(slice(2, 1, words, 2, coding))).toEqual([...values, ...values]);
    expect(await read(slice(2, 1, Int16Array.of(5, 6), 2, { RescaleSlope: 2 }))).toEqual([...values, 10, 12]);
  });

  test("is found from one of its files, beside a localizer and a copy", async () => {
    const localizer = slice(2, 1, Int16Array.of(0, 0), 9, { ImageType: ["ORIGINAL", "PRIMARY", "LOCALIZER"] });
    expect((await readVolume(memoryFile(numbered([...files, files[1], localizer]), "2"))).shape).toEqual([32, 32, 3]);
  });

  test("with a missing or damaged slice is refused", async () => {
    await expect(readVolume(folderOf([...files, slice(32, 32, stored(0), 10)]))).rejects.toThrow(/missing/);
    await expect(readVolume(folderOf([files[0].subarray(0, 1500), ...files.slice(1)]))).rejects.toThrow(
      /bytes of pixels/,
    );
    await expect(readVolume(folderOf([files[0].subarray(0, 300), ...files.slice(1)]))).rejects.toThrow(/damaged/);
  });
});

test("a reconstructed volume with a negative slice spacing is stacked against its normal", async () => {
  const volume = await readVolume(
    open(
      dicom({
        Modality: "NM",
        ImageType: ["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"],
        NumberOfFrames: 3,
        PixelSpacing: [4, 4],
        SpacingBetweenSlices: -4,
        DetectorInformationSequence: [
          { ImagePositionPatient: [0, 0, 100], ImageOrientationPatient: [1, 0, 0, 0, 1, 0] },
        ],
        ...pixels(2, 1, Uint16Array.of(1, 2, 3, 4, 5, 6)),
      }),
    ),
  );
  expect([volume.affine[2], [...volume.data]]).toEqual([
    [0, 0, 4, 92],
    [5, 6, 3, 4, 1, 2],
  ]);
});

describe("a PET series", () => {
  const read = (attributesOf, options) => openDynamicPet(folderOf(petSlices(attributesOf)), options);

  test("stored reversed or shuffled is sorted by time, and scaled slice by slice", async () => {
    const files = petSlices();
    for (const order of [files.toReversed(), [3, 0, 5, 2, 4, 1].map((index) => files[index])]) {
      const scan = await openDynamicPet(folderOf(order));
      expect(scan).toMatchObject({
        frameStartSeconds: [60, 120, 180],
        decayReferenceSeconds: 60,
        radionuclide: "F-18",
        warnings: [],
      });
      expect(await framesOf(scan)).toEqual(PET_VALUES);
    }
  });

  test("in one enhanced file reads as the classic one", async () => {
    const places = [2, 0, 1].flatMap((frame) => [1, 0].map((place) => ({ frame, place })));
    const values = places.flatMap(({ frame, place }) =>
      PET_VALUES[frame].slice(2 * place, 2 * place + 2).map((value) => value * (1 + frame)),
    );
    const file = dicom({
      Modality: "PT",
      NumberOfFrames: 6,
      DecayCorrected: "YES",
      AttenuationCorrected: "YES",
      DecayCorrectionDateTime: "20250131100100",
      ...drug("^18^Fluorine", { RadiopharmaceuticalStartDateTime: "20250131100000" }),
      SharedFunctionalGroupsSequence: {
        PlaneOrientationSequence: { ImageOrientationPatient: [1, 0, 0, 0, 1, 0] },
        PixelMeasuresSequence: { PixelSpacing: [2, 3] },
      },
      PerFrameFunctionalGroupsSequence: places.map(({ frame, place }) => ({
        PlanePositionSequence: { ImagePositionPatient: [-10, -20, 5 * place] },
        FrameContentSequence: {
          FrameAcquisitionDateTime: `20250131100${frame + 1}00`,
          FrameAcquisitionDuration: 60_000,
        },
        RealWorldValueMappingSequence: {
          RealWorldValueSlope: 1 / (1 + frame),
          MeasurementUnitsCodeSequence: { CodeValue: "Bq/ml" },
        },
      })),
      ...pixels(2, 1, Int16Array.from(values)),
    });
    const [enhanced, { affine, frameStartSeconds, frameDurationSeconds }] = [
      await openDynamicPet(open(file)),
      await read(),
    ];
    expect(enhanced).toMatchObject({
      affine,
      frameStartSeconds,
      frameDurationSeconds,
      decayReferenceSeconds: 60,
      warnings: [],
    });
    expect(await framesOf(enhanced)).toEqual(PET_VALUES);
  });

  test("whose series time is early counts its frames from the injection, which the user can override", async () => {
    const early = () => ({ SeriesTime: "095500" });
    expect(await read(early)).toMatchObject({ frameStartSeconds: [60, 120, 180], decayReferenceSeconds: -300 });
    expect(await read(early, { scanStartSeconds: 0 })).toMatchObject({
      frameStartSeconds: [0, 60, 120],
      decayReferenceSeconds: -360,
    });
  });

  test.each(["20250201", "20250131"])(
    "across midnight keeps its order, with the later frames dated %s",
    async (laterDate) => {
      const scan = await read((frame) => ({
        SeriesTime: "235900",
        AcquisitionDate: frame === 0 ? "20250131" : laterDate,
        AcquisitionTime: ["235900", "000000", "000100"][frame],
        ...drug("F-18", { RadiopharmaceuticalStartTime: "235830" }),
      }));
      expect([scan.frameStartSeconds, await framesOf(scan)]).toEqual([[30, 90, 150], PET_VALUES]);
    },
  );

  test.each([0, 0.5])("with FrameReferenceTime %s of the way through a frame has the same starts", async (fraction) => {
    const reference = (frame) => ({ FrameReferenceTime: 60_000 * (frame + fraction) });
    expect((await read(reference)).frameStartSeconds).toEqual([60, 120, 180]);
    expect((await read((frame) => ({ ...reference(frame), AcquisitionTime: "100100" }))).frameStartSeconds).toEqual([
      60, 120, 180,
    ]);
  });

  test("whose slices differ in FrameReferenceTime and never repeat a place is one frame", async () => {
    const beds = [0, 1, 2].map((bed) =>
      slice(2, 1, Int16Array.of(bed, 7), 5 * bed, {
        ...PET_SERIES,
        AcquisitionTime: `100${bed + 1}00`,
        FrameReferenceTime: 60_000 * bed,
      }),
    );
    const scan = await openDynamicPet(folderOf(beds));
    expect([scan.shape, scan.frameStartSeconds, await framesOf(scan)]).toEqual([[2, 1, 3], [60], [[0, 7, 1, 7, 2, 7]]]);
  });

  test("with a missing slice, or in uncalibrated counts, is refused", async () => {
    await expect(openDynamicPet(folderOf(petSlices().slice(1)))).rejects.toThrow(/Slices are missing/);
    await expect(read(() => ({ Units: "CNTS" }))).rejects.toThrow(/not a calibrated concentration/);
  });
});

describe("a structure set", () => {
  const square = (halfMm, zMm) =>
    [
      [-1, -1],
      [1, -1],
      [1, 1],
      [-1, 1],
    ].map(([x, y]) => [x * halfMm, y * halfMm, zMm]);
  const volumes = async (file) => (await describeFile(file)).labels.map(({ name, volumeMl }) => [name, volumeMl]);

  test("keeps its holes, and gives an overlap to the smaller outline", async () => {
    const organ = [0, 5].flatMap((zMm) => [square(20, zMm), square(5, zMm)]);
    const file = open(rtStruct({ organ, lesion: [square(10, 0)] }));
    expect(await volumes(file)).toEqual([
      ["organ", expect.closeTo(13.5, 6)],
      ["lesion", expect.closeTo(2, 6)],
    ]);
    expect((await readLabels(file)).warnings).toEqual([
      expect.stringMatching(/1 \(organ\) overlaps.*1.50 mL to 2 \(lesion\)/),
    ]);
  });

  test("of one slice takes its thickness from the CT beside it", async () => {
    const lone = rtStruct({ lesion: [square(10, 0)] });
    const ct = numbered([0, 3].map((zMm) => slice(2, 1, Int16Array.of(0, 0), zMm)));
    expect(await volumes(memoryFile({ ...ct, lone }, "lone"))).toEqual([["lesion", expect.closeTo(1.2, 6)]]);
    await expect(readLabels(open(lone))).rejects.toThrow(/thickness is unknown/);
  });
});

test("a binary segmentation gives back its voxels, wherever in a byte its frames begin", async () => {
  const runs = fc.array(fc.tuple(fc.nat(2), fc.integer({ min: 1, max: 150 })), { minLength: 1 });
  const property = fc.asyncProperty(fc.integer({ min: 4, max: 40 }), runs, async (columns, runs) => {
    const pattern = runs.flatMap(([label, length]) => Array(length).fill(label));
    const data = Uint8Array.from({ length: columns * 7 * 3 }, (_, voxel) => pattern[voxel % pattern.length]);
    // Empty slices are left out of the file.
    [data[0], data[data.length - 1]] = [1, 2];
    const file = segmentation({ ...centredGrid([columns, 7, 3], [1, 1, 1]), data }, ["a", "b"]);
    expect((await readLabels(open(file))).volume.data).toEqual(data);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
