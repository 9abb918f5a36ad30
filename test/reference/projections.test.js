import { join } from "node:path";
import { sum } from "d3-array";
import { expect, test } from "vitest";
import { Inputs } from "../../src/cli/node.ts";
import { readProjections } from "../../src/index.ts";
import { REFERENCE, readJson } from "../support/cli.js";

const read = async (path) => readProjections(await new Inputs().open(join(REFERENCE, path), "projections"));

test.each(["torso", "thorax"])("%s has the geometry and counts that its truth describes", async (study) => {
  const { geometry: truth, ...facts } = readJson(REFERENCE, "spect", study, "truth.json");
  const scan = await read(`spect/${study}/counts.hs`);
  const step = ((truth.direction === "CW" ? -1 : 1) * 360) / truth.views;
  const views = Array.from({ length: truth.views }, (_, view) => view);
  expect(scan).toMatchObject({ angleZero: "posterior", secondsPerView: facts.seconds_per_view });
  expect(scan.geometry).toEqual({
    bins: truth.bins,
    rows: truth.rows,
    binMm: 4,
    rowMm: 4,
    anglesDeg: views.map((view) => (truth.start_angle_deg + view * step + 360) % 360),
    radiiMm: views.map((view) => truth.radii_mm[view] ?? truth.radii_mm[0]),
    centreMm: [0, 0, 0],
  });
  expect(sum(scan.windows[0].counts)).toBe(facts.total_counts);
  expect(sum((await read(`spect/${study}/noisefree.hs`)).windows[0].counts)).toBeCloseTo(
    facts.expected_total_counts,
    -1,
  );
});

test("the thorax as dual-head DICOM has the same views as in Interfile", async () => {
  const [dicom, interfile] = [await read("spect/thorax/counts-dual-head.dcm"), await read("spect/thorax/counts.hs")];
  expect(dicom.geometry).toEqual(interfile.geometry);
  expect(Buffer.from(dicom.windows[0].counts.buffer).equals(Buffer.from(interfile.windows[0].counts.buffer))).toBe(
    true,
  );
  expect(dicom).toMatchObject({ secondsPerView: 20, warnings: [] });
  expect(dicom.viewStartSeconds.slice(39, 42)).toEqual([780, 0, 20]);
});

test("a real GE scan has six windows, and its axis 7 mm from the middle of its CT", async () => {
  const { geometry, windows, warnings } = await read("spect/ge-lu177/projections.dcm");
  // Sums from pydicom 3.0.2.
  expect(windows.map(({ counts }) => sum(counts))).toEqual([5075037, 2875021, 76402, 1161679, 1054388, 1947553]);
  expect(windows[1].rangesKeV).toEqual([[187.2, 228.8]]);
  expect(geometry.anglesDeg.slice(0, 2)).toEqual([0.16, 354.16]);
  expect(geometry.radiiMm).toEqual(Array(60).fill(254.8));
  expect(geometry.centreMm).toEqual([0.3, -6.9, -177].map((mm) => expect.closeTo(mm, 3)));
  expect(warnings).toEqual([]);
});

test("a reconstructed volume and a header without its data are refused as projections", async () => {
  await expect(read("files/nmqc-mediso/Jaszack.dcm")).rejects.toThrow(/reconstructed SPECT image/);
  await expect(read("files/stir-headers/SPECT_test_Interfile_header.hs")).rejects.toThrow(/needs its data file/);
  await expect(read("files/stir-headers/SPECT_Interfile_header.hs")).rejects.toThrow(/holds 2057 bytes/);
});
