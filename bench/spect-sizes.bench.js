import { join } from "node:path";
import { Inputs } from "../dist/cli/node.js";
import * as unspill from "../dist/index.js";
import { torsoSpheres } from "../dist/phantoms/torso.js";
import { FIFTY_SPHERES, SIZES, simulate, sphereOption, writeLargeMaps } from "./spect-studies.js";
import { THREADS, timeCommand, withScratchFolder } from "./support.js";

/** An eighth of the 256 matrix's voxels, and a tenth of 240 views. */
const SMALLER_SIZES = [120, 24].map((views) => ({ bins: 128, rows: 128, views, pixelMm: 4 }));

/** From opening the files to the results in memory. */
async function timeLibrary(folder, { map, spheres, labels }) {
  const open = (name) => new Inputs().open(join(folder, name), name);
  const start = performance.now();
  const study = {
    scan: await unspill.readProjections(await open("counts.hs")),
    camera: await unspill.readCamera(await open("camera.json")),
    attenuation: { [map.kind]: await unspill.readVolume(await open(map.file)) },
  };
  const outlines = labels
    ? unspill.labelOutlines(await unspill.readLabels(await open(labels)))
    : spheres && unspill.sphereOutlines(spheres);
  const options = { threads: THREADS };
  await (outlines ? unspill.quantifySpect(study, outlines, options) : unspill.reconstructSpect(study, options));
  return (performance.now() - start) / 1000;
}

async function rowsFor(folder, size) {
  const at = (name) => join(folder, name);
  const study = simulate(folder, size);
  const map = { kind: "mu", file: "mu.nii.gz" };
  const jobs = { "": { map }, ", 1 lesion": { map, spheres: [torsoSpheres()[1]] } };
  if (size === SIZES[1]) {
    writeLargeMaps(folder);
    jobs[", 50 spheres"] = { map, spheres: FIFTY_SPHERES };
    jobs[", 20 lesions, 512 × 512 × 400 CT and labels"] = {
      map: { kind: "ct", file: "ct.nii" },
      labels: "large-labels.nii",
    };
  }
  const rows = [];
  for (const [detail, job] of Object.entries(jobs)) {
    const outlines = job.labels ? ["--labels", at(job.labels)] : (job.spheres?.map(sphereOption) ?? []);
    const [command, out] = outlines.length > 0 ? ["quantify", "out"] : ["reconstruct", "image.nii.gz"];
    const words = ["spect", command, ...study, `--${job.map.kind}`, at(job.map.file), ...outlines, "--out", at(out)];
    rows.push({
      work: `spect ${command}, ${size.bins} × ${size.rows}, ${size.views} views${detail}`,
      ...timeCommand(words, 1),
      peer: "the library",
      peerSeconds: await timeLibrary(folder, job),
    });
  }
  return rows;
}

export default async () => {
  const rows = [];
  for (const size of [...SIZES, ...SMALLER_SIZES])
    rows.push(...(await withScratchFolder((folder) => rowsFor(folder, size))));
  return rows;
};
