import fc from "fast-check";
import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import { InputError } from "../../src/core/errors.ts";
import { readBlood } from "../../src/formats/blood-table.ts";
import { encodeBidsTable, readCurveTable } from "../../src/formats/curve-table.ts";
import { memoryFile } from "../../src/formats/input-file.ts";
import { readLabelNames } from "../../src/formats/label-names.ts";
import { readRegionCurves } from "../../src/formats/region-table.ts";

const file = (text, others = {}) => memoryFile({ "blood.tsv": text, ...others }, "blood.tsv");
const CLEAN = { unit: "Bq/mL", plasma: { timesSeconds: [30, 90, 600], values: [1500, 12250, 3000] } };

test("a BIDS table takes its units from the sidecar, and each quantity keeps its own times", async () => {
  const sidecar = { "blood.json": JSON.stringify({ plasma_radioactivity: { Units: "kBq/ml" } }) };
  const text = "time\tplasma_radioactivity\tmetabolite_parent_fraction\n30\t1.5\tn/a\n90\t12.25\t0.9\n600\t3\tn/a\n";
  const parentFraction = { timesSeconds: [90], values: [0.9] };
  expect(await readBlood(file(text, sidecar))).toEqual({ ...CLEAN, parentFraction });
  expect((await readBlood(file(text))).unit).toBeUndefined();
});

test.each([
  ["semicolons and decimal commas", "Time (min);Plasma (kBq/mL)\r\n0,5;1,5\r\n1,5;12,25\r\n10;3\r\n"],
  ["a title, empty rows and a note", "Study 7, day 2\n\nTIME [S],PLASMA [BQ/ML]\n30,1500\n,\n90,12250\n600,3e3\nEnd\n"],
  ["times out of order, and two tubes", "time_s\tplasma_kBq/mL\n600\t3\n30\t1\n90\t12.25\n30\t2\n"],
  ["units in a row of their own", "Tube,Time,Plasma\n,min,kBq/cc\nA,0.5,1.5\nB,1.5,12.25\nC,10,3\n"],
  ["spaces between columns", "# PMOD\nsample-time[minutes]  plasma [kBq/cc]\n 0.5 1.5\n 1.5 12.25\n10   3\n"],
  ["the header in a comment", "# from NumPy\n# time_s plasma_Bq/mL\n30 1500\n90 12250\n600 3000\n"],
  ["grouped thousands", 'Time (min),Plasma (Bq/mL)\n0.5,"1,500"\n1.5,"12,250.0"\n10,3 000\n'],
])("a blood table with %s reads as the clean one", async (_, text) => {
  expect(await readBlood(file(text))).toEqual(CLEAN);
});

test.each([
  ["Time,Plasma\n1,2\n", /unit of "Time".*--blood-time-unit/],
  ["Time (min),Plasma (cps)\n1,2\n", /is "cps"/],
  ["Time (min),Plasma\n0,5,2,5\n", /4 cells under 2 headings. Decimal commas/],
  ["Time (min)\tPlasma\n1\t1,234\n", /decimal mark or a thousands separator/],
  ["Time (min);Plasma\n0.5;1,5\n", /mixes decimal points/],
  ["Time (min),Plasma\n10:32:00,2\n", /Row 2 .* since the injection/],
  ["Time (min),Plasma\n1,2\n,3\n", /Row 3 .* no time/],
  ["Time (min),Plasma,Plasma activity\n1,2,3\n", /Keep only the one/],
  ["Time (min),Parent fraction\n1,85\n", /is 85/],
  ["Time (min),Plasma (kBq/mL),Blood\n1,2,3\n", /no unit for "Blood"/],
  ["time[minutes]\tvalue[kBq/cc]\n1\t2\n", /does not say what/],
  ["Time (min),Parent fraction (%)\n1,0.85\n", /seems to hold fractions/],
  ["Time (min),Plasma\n#DIV/0!,1\n2,3\n", /"#DIV\/0!" under "Time/],
  ["1,2\n3,4\n", /no header/],
])("the blood table %j is refused, with the cause", async (text, message) => {
  await expect(readBlood(file(text))).rejects.toThrow(message);
});

test("label names come from the .tsv beside a label map, where there is one", async () => {
  const files = { "a.nii.gz": "", "a.tsv": "index\tname\n1\tLeft, upper\n12\tliver\n", "b.nii": "" };
  expect(Object.fromEntries(await readLabelNames(memoryFile(files, "a.nii.gz")))).toEqual({
    1: "Left, upper",
    12: "liver",
  });
  expect((await readLabelNames(memoryFile(files, "b.nii"))).size).toBe(0);
});

/** The least that makes an xlsx workbook, with one sheet for each table. */
function workbook(...tables) {
  const main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
  const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const cell = (value, place) =>
    typeof value === "number" ? `<c r="${place}"><v>${value}</v></c>` : `<c r="${place}" t="str"><v>${value}</v></c>`;
  const row = (cells, r) =>
    `<row r="${r + 1}">${cells.map((value, c) => cell(value, "ABCD"[c] + (r + 1))).join("")}</row>`;
  const each = (entry) => tables.map((_, i) => entry(i + 1)).join("");
  const parts = {
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${relations}"><sheets>${each((n) => `<sheet name="S${n}" sheetId="${n}" r:id="r${n}"/>`)}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${each((n) => `<Relationship Id="r${n}" Type="${relations}/worksheet" Target="worksheets/sheet${n}.xml"/>`)}</Relationships>`,
  };
  for (const [i, rows] of tables.entries()) {
    parts[`xl/worksheets/sheet${i + 1}.xml`] =
      `<worksheet ${main}><sheetData>${rows.map(row).join("")}</sheetData></worksheet>`;
  }
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])));
}

const BLOOD_SHEET = [["Samples"], [], ["Time (min)", "Plasma (kBq/mL)"], [0.5, 1.5], [1.5, 12.25], [10, 3]];

test("a workbook's table is found on whichever sheet holds it, and two such sheets are refused", async () => {
  expect(await readBlood(file(workbook([["Notes", "none"]], BLOOD_SHEET)))).toEqual(CLEAN);
  await expect(readBlood(file(workbook(BLOOD_SHEET, BLOOD_SHEET)))).rejects.toThrow(/2 sheets/);
});

const CLEAN_REGIONS = {
  unit: "Bq/mL",
  frameStartSeconds: [0, 30, 120],
  frameDurationSeconds: [30, 60, 180],
  regions: [{ name: "putamen dx", values: [500, Number.NaN, 12250] }],
};
const REGION_FILES = [
  ["PMOD's .tac", "start[seconds]\tend[kBq/cc]\tputamen dx\t\n0\t30\t0.5\t\n30\t90\tNaN\t\n120\t300\t12.25\t\n"],
  ["Turku's .dft", "DFT putamen\nx1 dx\nkBq/ml pl1\nTimes (min) 6.1\n0 0.5 5e-1\n0.5 1.5 .\n# a\n2 5 12.25\n"],
  ["remarks", "start_s,end_s,putamen dx_Bq/mL,Remarks\n0,30,500,\n30,90,,moved\n120,300,12250,ok"],
  ["durations, shuffled", "Frame;Start (min);Duration;putamen dx (kBq/mL)\n3;2;3;12,25\n1;0;0,5;0,5\n2;0,5;1;\n"],
  [
    "row names from R",
    '"","frame_start","frame_end","putamen dx [Bq/mL]"\n"1",0,30,500\n"2",30,90,NA\n"3",120,300,12250',
  ],
];

test.each(REGION_FILES)("a region table in the form of %s reads as the clean one, gaps kept", async (_, text) => {
  expect(await readRegionCurves(file(text))).toEqual(CLEAN_REGIONS);
});

test.each([
  ["start,end,a\n0,1,2\n", /--tac-time-unit/],
  ["frame_start,frame_duration,a\n0,10,1\n10,20,1\n20,30,1\n", /ends in a column of durations/],
  ["frame_start,frame_end,a\n0,10,1\n10,10,1\n", /ends hold durations/],
  ["frame_start,frame_end,a,a\n0,10,1,1\n", /two regions named "a"/],
  ["frame_start,frame_end,a (Bq/mL),b\n0,10,1,1\n", /no unit for "b"/],
  ["frame_start,frame_end,a\n0,,1\n", /Row 2 .* no value under "frame_end"/],
  ["frame_start,frame_end,a\n0,0.5,1\n0.5,60,1\n", /looks like minutes/],
  ["time,a\n5,1\n", /middle of a frame alone/],
])("the region table %j is refused, with the cause", async (text, message) => {
  await expect(readRegionCurves(file(text))).rejects.toThrow(message);
});

test("an option gives the unit that a table lacks, but may not contradict it", async () => {
  const units = { timeUnit: "min", activityUnit: "kBq/mL" };
  expect(await readBlood(file("Time,Plasma\n0.5,1.5\n1.5,12.25\n10,3"), units)).toEqual(CLEAN);
  await expect(readBlood(file("Time (s),Plasma\n1,2"), units)).rejects.toThrow(/in s, but the option says min/);
});

test("a table written as BIDS reads back the same", async () => {
  for (const contents of [workbook(BLOOD_SHEET), REGION_FILES[1][1]]) {
    const table = await readCurveTable(file(contents));
    expect(await readCurveTable(memoryFile(encodeBidsTable(table, "a"), "a.tsv"))).toEqual(table);
  }
});

test("any numbers read back exactly or are refused, whatever the separator, decimal mark and line end", async () => {
  const values = fc.array(
    fc.integer({ min: -999, max: 1e8 }).map((n) => n / 1000),
    { minLength: 1 },
  );
  const layout = fc.constantFrom("\t.", "\t,", ";.", ";,", ",.", " .", "|.");
  const property = fc.asyncProperty(
    values,
    layout,
    fc.constantFrom("\n", "\r\n", "\r"),
    async (plasma, [gap, mark], end) => {
      const rows = plasma.map((value, row) => `${row}${gap}${String(value).replace(".", mark)}`);
      const result = await readBlood(file([`time(s)${gap}plasma`, ...rows].join(end))).catch((error) => error);
      if (result instanceof Error) expect(result.message).toMatch(/decimal mark or a thousands separator/);
      else expect(result.plasma.values).toEqual(plasma);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a cut or altered table is read or refused as bad input, never with a crash", async () => {
  const texts = [...REGION_FILES.map(([, text]) => text), "Time (min),Plasma (kBq/mL),Parent (%)\n1,2,90\n3,4,80\n"];
  const originals = fc.constantFrom(workbook(BLOOD_SHEET), ...texts.map((text) => strToU8(text)));
  const changes = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(9, 10, 32, 34, 44))), {
    maxLength: 3,
  });
  const property = fc.asyncProperty(
    originals,
    changes,
    fc.option(fc.nat(), { freq: 2 }),
    async (original, edits, cut) => {
      const bytes = original.slice(0, cut === null ? undefined : cut % original.length);
      for (const [place, byte] of edits) bytes[place % bytes.length] = byte;
      const result = await readCurveTable(file(bytes)).catch((error) => error);
      expect(result instanceof InputError || "kind" in result, String(result.stack)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});
