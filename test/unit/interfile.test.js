import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeInterfileProjections, memoryFile, readProjections } from "../../src/index.ts";
import { STUDY_FACTS, smallScan } from "../support/scans.js";

const roundTrip = (scan) => readProjections(memoryFile(encodeInterfileProjections(scan, "a"), "a.hs"));

/** Four views of 2 × 1 big-endian pixels per `blocks`, holding 1, 2, 3 and so on. */
function read(name, lines, { blocks = 1, files = {} } = {}) {
  const data = new Uint8Array(16 * blocks).map((_, byte) => (byte % 2) * ((byte + 1) / 2));
  const header = [
    "!INTERFILE :=",
    "!name of data file := C:\\scans\\a.dat",
    "!Matrix_Size[1]:=2",
    "!matrix size [2] := 1 ; axial",
    "!number format := unsigned integer",
    "!number of bytes per pixel := 2",
    "scaling factor (mm/pixel) [1] := 4",
    "scaling factor (mm/pixel) [2] := 4",
    "!number of projections := 4",
    ...lines,
    "!END OF INTERFILE :=",
  ].join("\r\n");
  return readProjections(memoryFile({ [name]: header, "a.dat": data, ...files }, name));
}
const ROTATION = ["!extent of rotation := 360", "!direction of rotation := CCW", "start angle := 0"];
const simind = (version) => ["!originating system := simind", `program version := V${version}.0`, ...ROTATION];

test("projections written as Interfile come back with every field", async () => {
  const facts = { ...STUDY_FACTS, isScatterFree: true, isGeometryUnchecked: true, warnings: ["Look twice."] };
  for (const convention of [
    {},
    { angleZero: "posterior", isAngleZeroCertain: true },
    { angleZero: "anterior", isAngleZeroCertain: false },
  ]) {
    const scan = smallScan({ ...facts, ...convention });
    scan.windows[1].rangesKeV.push([229, 250]);
    expect(await roundTrip(scan)).toEqual(scan);
  }
});

test("whole counts are written in 16 bits, and others as floats", async () => {
  const scan = smallScan();
  expect(encodeInterfileProjections(scan, "a")["a.s"].length).toBe(2 * 2 * 192);
  for (const count of [0.25, 65536]) {
    scan.windows[1].counts[5] = count;
    expect((await roundTrip(scan)).windows).toEqual(scan.windows);
  }
});

test("any angles survive Interfile, evenly spaced or not", async () => {
  const angle = fc.integer({ min: 0, max: 3599 }).map((tenths) => tenths / 10);
  const even = fc
    .tuple(angle, fc.constantFrom(360, -360, 180, -180), fc.integer({ min: 1, max: 70 }))
    .map(([start, arc, length]) => Array.from({ length }, (_, view) => (start + (arc * view) / length + 360) % 360));
  const property = fc.asyncProperty(fc.oneof(even, fc.array(angle, { minLength: 1 })), async (anglesDeg) => {
    const { geometry } = await roundTrip(smallScan({}, { anglesDeg, radiiMm: undefined }));
    for (const [view, angleDeg] of anglesDeg.entries()) {
      expect(Math.cos(((geometry.anglesDeg[view] - angleDeg) * Math.PI) / 180)).toBeCloseTo(1, 10);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("Interfile 3.3 is big-endian with 0° at the top, and STIR has 0° behind the patient", async () => {
  const standard = await read("a.h33", ROTATION);
  expect([...standard.windows[0].counts]).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  expect(standard).toMatchObject({ angleZero: "anterior", isAngleZeroCertain: false });
  expect(standard.geometry.anglesDeg).toEqual([180, 270, 0, 90]);
  expect(standard.geometry.radiiMm).toBeUndefined();
  const stir = await read("a.hs", [...ROTATION, "; Radii := {150, 151, ....}", "radius := {150, 160, 170, 180}"]);
  expect(stir.geometry).toMatchObject({ anglesDeg: [0, 90, 180, 270], radiiMm: [150, 160, 170, 180] });
});

test("each Interfile head has its own angles and radius, in every window", async () => {
  const head = (start, radius) => ["!direction of rotation := CW", `start angle := ${start}`, `Radius := ${radius}`];
  const windows = [1, 2].flatMap((n) => [
    `energy window lower level [${n}] := ${n}00`,
    `energy window upper level [${n}] := ${n}20`,
  ]);
  const general = ["number of detector heads := 2", "number of energy windows := 2", "!extent of rotation := 180"];
  const lines = [...general, "!time per projection (sec) := 10", ...windows, ...head(0, 150), ...head(180, 170)];
  const scan = await read("a.h33", lines, { blocks: 4 });
  expect(scan.geometry.anglesDeg).toEqual([180, 135, 90, 45, 0, 315, 270, 225]);
  expect(scan.geometry.radiiMm).toEqual([150, 150, 150, 150, 170, 170, 170, 170]);
  expect(scan.viewStartSeconds).toEqual([0, 10, 20, 30, 0, 10, 20, 30]);
  expect(scan.windows.map(({ rangesKeV, counts }) => [...rangesKeV[0], counts[0]])).toEqual([
    [100, 120, 1],
    [200, 220, 17],
  ]);
});

test("SIMIND 7 gives its radius in cm, SIMIND 8 in mm, and both their orbit files in cm", async () => {
  const hidden = [";energy window lower level := 126", ";energy window upper level := 154"];
  for (const [version, radius] of [
    [7, 15],
    [8, 150],
  ]) {
    const scan = await read("a.h00", [...simind(version), ...hidden, `;# Radius := ${radius}`]);
    expect(scan).toMatchObject({ angleZero: "anterior", isAngleZeroCertain: true });
    expect(scan.geometry).toMatchObject({ anglesDeg: [180, 270, 0, 90], radiiMm: [150, 150, 150, 150] });
    expect(scan.windows[0].rangesKeV).toEqual([[126, 154]]);
    const orbit = ["orbit := noncircular", `Radius := ${radius}`, ";# Non-Uniform Orbit File := b.cor"];
    const files = { "b.cor": " 15.0 65\n 16.5 65\n 17.0 65\n 18.0 65\n\n" };
    expect((await read("a.h00", [...simind(version), ...orbit], { files })).geometry.radiiMm).toEqual([
      150, 165, 170, 180,
    ]);
  }
});

test("an Interfile header that disagrees with its data or itself is refused by cause", async () => {
  await expect(read("a.hs", ROTATION, { blocks: 2 })).rejects.toThrow(/holds 32 bytes.*describes 16/);
  await expect(read("a.hs", [...ROTATION, "Radii := {150, 160}"])).rejects.toThrow(/2 radii for 4 views/);
  await expect(read("a.hs", [...ROTATION, "Radius := 15"])).rejects.toThrow(/radius.*in mm/);
  await expect(read("a.hs", ["!process status := Reconstructed"])).rejects.toThrow(/image, not SPECT projections/);
  await expect(read("a.hs", ["!extent of rotation := 359,5"])).rejects.toThrow(/point for decimals/);
});
