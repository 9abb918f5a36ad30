// The smallest studies that quantify, laid out as cohorts.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { encodeNifti, simulatedSpectFiles } from "../../dist/index.js";
import { SPHERES, simulateSmallTorso } from "./small-torso.js";
import { GRID, LABELS, toyHead, VENOUS_BLOOD } from "./toy-head.js";

/** The quickest methods, since a cohort only hands them on. */
export const QUICK_PET = ["--segmentation", "lma", "--correction", "chen"];
export const QUICK_SPECT = "--scatter none --iterations 2 --fixed-position --background uniform".split(" ");
export const SPHERE_CELLS = SPHERES.map(({ centreMm, diameterMm }) => [...centreMm, diameterMm].join());

export function writeFiles(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
}

/** Blood in kBq/mL, a unit that only the top-level sidecar states. */
export function bloodTable(scale = 1) {
  const { timesSeconds, values } = VENOUS_BLOOD.wholeBlood;
  const rows = timesSeconds.map((time, sample) => `${time}\t${(scale * values[sample]) / 1000}\n`);
  return `time\twhole_blood_radioactivity\n${rows.join("")}`;
}

/** Scans such as "sub-01_ses-a", with inherited sidecars, and label maps in derivatives/atlas. */
export async function writeBidsDataset(folder, scans) {
  const head = await toyHead();
  const data = new Float32Array(head.stored.length * head.stored[0].length);
  for (const [frame, values] of head.stored.entries()) data.set(values, frame * values.length);
  const frames = { FrameTimesStart: head.frameStartSeconds, FrameDuration: head.frameDurationSeconds };
  const tracer = { Units: "Bq/mL", TracerName: "FDG", InjectionStart: 0, ImageDecayCorrected: true };
  writeFiles(folder, {
    "dataset_description.json": JSON.stringify({ Name: "Toy heads", BIDSVersion: "1.10.0" }),
    "pet.json": JSON.stringify(tracer),
    "blood.json": JSON.stringify({ whole_blood_radioactivity: { Units: "kBq/mL" } }),
    "derivatives/atlas/dseg.tsv": "index\tname\n1\t<b>right</b>\n2\t=left\n",
  });
  for (const [index, scan] of scans.entries()) {
    const stem = `${scan.match(/(sub|ses)-\w+?(?=_|$)/g).join("/")}/pet/${scan}`;
    // The description makes each file differ from the others, as real ones do.
    writeFiles(folder, {
      [`${stem}_pet.nii`]: encodeNifti({ ...GRID, data }, scan),
      [`${stem}_pet.json`]: JSON.stringify(frames),
      [`${stem}_recording-manual_blood.tsv`]: bloodTable(1 + index * 1e-6),
      [`derivatives/atlas/${stem}_dseg.nii`]: encodeNifti(LABELS, scan),
    });
  }
}

/** counts.hs, mu.nii.gz and camera.json in each of `names`. */
export async function writeSpectStudies(folder, names) {
  for (const [index, name] of names.entries()) {
    const study = await simulateSmallTorso(SPHERES, { views: 30, refinement: 1, seed: index + 1 });
    writeFiles(join(folder, name), await simulatedSpectFiles(study, index + 1));
  }
}
