import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openSpectCohort } from "../../dist/cli/node.js";
import { bidsCohort } from "../../dist/cohort/bids.js";
import { labelOf } from "../../dist/cohort/cohort.js";
import { groupDoubts } from "../../dist/cohort/doubts.js";
import { withoutPaths } from "../../dist/cohort/without-paths.js";
import { parseBidsName, withInherited } from "../../dist/formats/bids-names.js";
import { readText } from "../../dist/formats/input-file.js";
import { decodeTsv, encodeTsv } from "../../dist/formats/results-files.js";
import { commaList, isoTime } from "../../dist/formats/typed-cells.js";
import { memoryFile } from "../../dist/index.js";
import { scratchFolder } from "../support/cli.js";
import { writeFiles } from "../support/cohorts.js";

const SEEDED = { seed: 1 };

/** A dataset at /data, from names and [name, contents] pairs. */
function treeOf(entries) {
  const pairs = entries.map((entry) => (typeof entry === "string" ? [entry, ""] : entry));
  const files = Object.fromEntries(pairs.map(([name, contents]) => [`/data/${name}`, contents]));
  const list = async (folder) => {
    const below = Object.keys(files).filter((path) => path.startsWith(`${folder}/`));
    const names = new Set(below.map((path) => path.slice(folder.length + 1).split("/")[0]));
    return names.size > 0 ? [...names].sort() : undefined;
  };
  return { list, open: async (path) => memoryFile(files, path) };
}

const SCAN = "sub-01/ses-a/pet/sub-01_ses-a_trc-FDG_rec-x_pet.nii.gz";
const beside = (ending) => `sub-01/ses-a/pet/sub-01_ses-a_${ending}`;

async function plan(entries, options = {}) {
  const { studies } = await bidsCohort(treeOf([SCAN, ...entries]), "/data");
  return studies.find(({ name }) => name === "sub-01_ses-a_trc-FDG_rec-x").plan(options);
}

describe("a BIDS dataset", () => {
  test("has names that parse back to their parts", () => {
    const entities = fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), fc.stringMatching(/^[a-zA-Z0-9+]{1,6}$/));
    const property = fc.property(entities, (parts) => {
      const name = `${Object.entries(parts)
        .map(([key, value]) => `${key}-${value}_`)
        .join("")}pet.nii.gz`;
      expect(parseBidsName(name)).toEqual({ entities: parts, suffix: "pet", extension: ".nii.gz" });
    });
    fc.assert(property, SEEDED);
  });

  test("lists sessions, tracers, reconstructions and runs, and can be narrowed to some", async () => {
    const tree = treeOf([SCAN, beside("trc-PIB_run-2_pet.nii"), "sub-02/pet/sub-02_trc-FDG_pet.nii", "sub-03/anat/x"]);
    const { studies, warnings } = await bidsCohort(tree, "/data");
    expect(studies.map(({ keys }) => Object.values(keys).join())).toEqual([
      "sub-01,ses-a,FDG,x",
      "sub-01,ses-a,PIB,2",
      "sub-02,FDG",
    ]);
    expect(warnings).toEqual(["There is no PET scan for sub-03."]);
    const count = async (selection) => (await bidsCohort(tree, "/data", selection)).studies.length;
    expect(await count({ entities: ["trc-FDG"] })).toBe(2);
    expect(await count({ entities: ["trc-FDG", "trc-PIB", "ses-a"] })).toBe(2);
    expect(await count({ participantLabels: ["sub-02"] })).toBe(1);
    await expect(count({ entities: ["trc-fdg"] })).rejects.toThrow(/no PET scan among those chosen/);
  });

  test("hands sidecars down, the lower key winning, and only where their entities fit", async () => {
    const entries = [
      ["trc-FDG_pet.json", '{"a": 1, "b": 1, "c": 1}'],
      ["trc-PIB_pet.json", '{"d": 0}'],
      ["sub-01/sub-01_pet.json", '{"b": 2, "c": 2}'],
      [beside("trc-FDG_pet.json"), '{"c": 3}'],
    ];
    const [{ path, inherited }] = (await plan(entries)).files;
    const { open } = treeOf([SCAN, ...entries]);
    const sidecar = await withInherited(await open(path), inherited, open).sibling(inherited.name);
    expect(JSON.parse(await readText(sidecar))).toEqual({ a: 1, b: 2, c: 3 });
    await expect(plan([...entries, "pet.json"])).rejects.toThrow(/pet\.json and trc-FDG_pet\.json both apply/);
  });

  test("fails a scan in another subject's folder, or one that is there twice", async () => {
    const [study] = (await bidsCohort(treeOf(["sub-02/pet/sub-01_pet.nii"]), "/data")).studies;
    await expect(study.plan({})).rejects.toThrow(/disagree about whose scan/);
    await expect(plan([SCAN.replace(".gz", "")])).rejects.toThrow(/both \.nii and \.nii\.gz/);
  });

  test("gives a scan every recording of its injection, and no other", async () => {
    const own = ["trc-FDG_recording-autosampler_blood.tsv", "trc-FDG_recording-manual_blood.tsv"].map(beside);
    const others = ["trc-PIB_pet.nii", "trc-PIB_recording-manual_blood.tsv", "trc-FDG_rec-y_pet.nii"].map(beside);
    expect(await plan([...own, ...others])).toMatchObject({
      options: { blood: own.map((name) => `/data/${name}`) },
      warnings: [],
    });
    await expect(plan([...others, beside("recording-manual_blood.tsv")])).rejects.toThrow(/several tracers/);
    expect((await plan([own[0], beside("trc-FDG_run-2_pet.nii")])).warnings[0]).toMatch(/share an injection/);
  });

  test("takes glucose from the most specific table, in its stated unit", async () => {
    const participants = ["participants.tsv", "participant_id\tglucose\nsub-01\t4\nsub-02\thigh\n"];
    const sessions = ["sub-01/sub-01_sessions.tsv", "session_id\tblood_glucose\nses-a\t90.08\nses-b\t100\n"];
    const units = ["sessions.json", '{"blood_glucose": {"Units": "mg/dL"}}'];
    const scans = ["sub-01/ses-a/sub-01_ses-a_scans.tsv", `filename\tglucose_mmol_l\n${SCAN.slice(13)}\t6\n`];
    const glucose = async (...entries) => (await plan(entries)).options.glucose;
    expect(await glucose(participants)).toBe(4);
    expect(await glucose(participants, sessions, units)).toBeCloseTo(5, 9);
    expect(await glucose(participants, sessions, scans)).toBe(6);
    expect(await glucose(participants, "sub-01/ses-b/pet/sub-01_ses-b_pet.nii")).toBeUndefined();
    await expect(plan([participants], { glucose: 5 })).rejects.toThrow(/--glucose gives another/);
  });

  test("takes a label map from derivatives only in the scan's space, and any by pattern", async () => {
    const [inPet, inT1w] = [beside("seg-a_dseg.nii.gz"), "sub-01/anat/sub-01_dseg.nii.gz"].map((name) => `d/${name}`);
    const inTemplate = `d/${beside("space-MNI305_dseg.nii.gz")}`;
    const labels = async (entries, path) => (await plan(entries, { labels: `/data/${path}` })).options.labels.slice(6);
    expect(await labels([inPet, inT1w, inTemplate, `d/${beside("trc-PIB_dseg.nii")}`], "d")).toBe(inPet);
    await expect(labels([inT1w, inTemplate], "d")).rejects.toThrow(/not in the scan's space/);
    await expect(labels([inPet, inPet.replace("seg-a", "seg-b")], "d")).rejects.toThrow(/Several label maps/);
    expect(await labels([inPet, inT1w], "d/sub-{sub}/*/*_dseg.nii*")).toBe(inT1w);
    await expect(labels([inPet, inTemplate], "d/sub-{sub}/ses-{ses}/pet/*")).rejects.toThrow(/Several files match/);
    await expect(labels([], "d/{run}.nii")).rejects.toThrow(/has no \{run\}/);
  });
});

describe("a table of studies", () => {
  const folder = scratchFolder();
  const open = (lines) => {
    writeFiles(folder, { "studies.csv": lines.join("\r\n") });
    return openSpectCohort(`${folder}/studies.csv`);
  };
  const optionsOf = async (lines, shared = {}) => (await (await open(lines)).studies[0].plan(shared)).options;

  test("gives the same options as typed in another country as on the command line", async () => {
    const expected = {
      sphere: [
        [1.5, -2, 3, 20],
        [4, 5, 6, 10],
      ],
      weightKg: 74.5,
      injectionTime: "2025-01-31T14:05:00",
      fixedPosition: true,
      scatter: "tew",
    };
    const plain = [
      "subject,projections,sphere,weight-kg,injection-time,fixed-position,scatter",
      '01,a.dcm,"1.5,-2,3,20;4,5,6,10",74.5,2025-01-31T14:05,true,tew',
    ];
    const typed = [
      "2025 cohort, first cycle",
      "",
      "Patient ID;Projections;Spheres (mm);Weight (kg);Injection time;Fixed position;Scatter",
      'P01;a.dcm;"1,5 −2 3 20; (4, 5, 6, 10)";74,5;31.1.2025 14:05;Yes;TEW',
      ";;;;;;",
    ];
    for (const lines of [plain, typed]) expect(await optionsOf(lines)).toEqual(expected);
  });

  test("lets a cell replace the shared options that it excludes", async () => {
    const shared = { attenuation: false, sphere: [[0, 0, 0, 9]], iterations: 4 };
    expect(await optionsOf(["subject,projections,ct,labels", "1,a,b,c"], shared)).toEqual({
      ct: `${folder}/b`,
      labels: `${folder}/c`,
      iterations: 4,
    });
    await expect(optionsOf(["subject,projections,ct,mu", "1,a,b,c"])).rejects.toThrow(/both "mu" and "ct"/);
  });

  test("fails only the row with a bad cell", async () => {
    const { studies } = await open(["subject,projections,weight-kg", "a,a,heavy", "b,b,70"]);
    await expect(studies[0].plan({})).rejects.toThrow(/Row 2 .* "heavy" under "weight-kg"/);
    expect((await studies[1].plan({})).options).toEqual({ weightKg: 70 });
  });

  test.each([
    [["subject,projections", "P 1,a", "p-1,b"], /Rows 2 and 3 .* both sub-p-1/],
    [["subject,projections,ct", ",a,b"], /Row 2 .* no value under "subject"/],
    [["subject,projections,Hours since injection (min)", "1,a,90"], /not in the unit/],
    [["subject,projections,Weight (lb)", "1,a,150"], /not in the unit/],
    [["subject,projections,injection-time", "1,a,01/02/2025 10:00"], /day from the month/],
  ])("refuses %j", async (lines, message) => {
    await expect(optionsOf(lines)).rejects.toThrow(message);
  });

  test("reads a date however it is unambiguously spelled", () => {
    for (const cell of ["2025/1/31 14:05", "31/01/2025 14:05", "1/31/2025 2:05 PM", "31-Jan-2025 14:05:00"]) {
      expect(isoTime(cell, false)).toBe("2025-01-31T14:05:00");
    }
    expect(isoTime("2025-01-31T14:04:59.999Z", true)).toBe("2025-01-31T14:05:00");
  });

  test("reads a list whatever parts it", () => {
    const numbers = fc.array(
      fc.integer({ min: -9999, max: 9999 }).map((value) => value / 10),
      { minLength: 2 },
    );
    const property = fc.property(numbers, fc.constantFrom(" ", ", ", "; "), fc.boolean(), (values, gap, hasCommas) => {
      const cell = values.map((value) => `${value}`.replace(".", hasCommas ? "," : ".")).join(gap);
      expect(commaList(cell)).toBe(values.join());
    });
    fc.assert(property, SEEDED);
  });

  test("makes any name a label that is safe in a path and a command", () => {
    const property = fc.property(fc.string(), (text) => {
      const label = labelOf(text, "sub");
      expect(label).toMatch(/^([\w+]([\w+.-]*[\w+])?)?$/);
      expect(labelOf(`sub-${label}`, "sub")).toBe(label);
    });
    fc.assert(property, SEEDED);
  });
});

describe("the group", () => {
  const study = (name, level, changes) => ({
    ...{ name, subject: name, tracer: "FDG", outcomeLabel: "Ki", method: { "t*": "15 min" }, inputs: [] },
    outcomes: new Map([
      ["grey", 0.03 * level],
      ["white", 0.01 * level],
    ]),
    ...changes,
  });
  const usual = [0.85, 0.95, 1, 1.1, 1.2].map((level, index) => study(`s${index}`, level));
  const doubts = (...more) => groupDoubts([...usual, ...more]).map(([{ name }, doubt]) => `${name}: ${doubt}`);

  test("doubts a study far from the others of its tracer", () => {
    expect(doubts()).toEqual([]);
    expect(doubts(study("x", 0.3))).toEqual(["x: Its values are 0.31 times the group's median."]);
    expect(doubts(study("x", 0.3, { tracer: "PIB" }))).toEqual([]);
  });

  test("doubts a study with other settings", () => {
    expect(doubts(study("x", 1, { method: { "t*": "20 min" } }))).toEqual([
      "x: Its t* is 20 min, where 5 other studies have 15 min.",
    ]);
  });

  test("doubts two subjects with the same file, but not one subject's two scans", () => {
    const inputs = [{ role: "blood samples", sha256: "0" }];
    expect(doubts(study("x", 1, { inputs }), study("y", 1, { inputs }))).toHaveLength(2);
    expect(doubts(study("x", 1, { inputs }), study("y", 1, { inputs, subject: "x" }))).toEqual([]);
  });

  test("reads back any row of a study's table", () => {
    const name = fc.string({ minLength: 1 }).filter((text) => !text.startsWith("'"));
    const property = fc.property(name, fc.double({ noNaN: true }), (text, value) => {
      const row = { name: text, ki: value + 0, cmrglc: undefined };
      expect(decodeTsv(encodeTsv(Object.keys(row), [Object.values(row)]), ["name"])).toEqual([row]);
    });
    fc.assert(property, SEEDED);
  });

  test("words a failure without the patient's file names", () => {
    const job = { files: [{ path: "/data/Doe (1)/doe.hs", alias: "[projections]" }] };
    expect(withoutPaths("Cannot read /data/Doe (1)/doe.hs: doe.s is absent.\n    at /home/x.js", job)).toBe(
      "Cannot read [projections]: [projections] is absent.",
    );
  });
});
