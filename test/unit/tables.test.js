import { expect, test } from "vitest";
import { readBlood } from "../../src/formats/blood-table.ts";
import { memoryFile } from "../../src/formats/input-file.ts";
import { readLabelNames } from "../../src/formats/label-names.ts";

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
