import { join } from "node:path";
import { torsoSpheres } from "../dist/phantoms/torso.js";
import { FIFTY_SPHERES, SIZES, simulate, sphereOption, writeLargeMaps } from "./spect-studies.js";
import { timeCommand, withScratchFolder } from "./support.js";

function rowsFor(folder, size) {
  const at = (name) => join(folder, name);
  const [study, mu] = [simulate(folder, size), ["--mu", at("mu.nii.gz")]];
  const name = `${size.bins} × ${size.rows}, ${size.views} views`;
  const quantify = (work, ...options) => ({
    work: `spect quantify, ${name}, ${work}`,
    ...timeCommand(["spect", "quantify", ...study, ...options, "--out", at("out")], 1),
  });
  const rows = [
    {
      work: `spect reconstruct, ${name}`,
      ...timeCommand(["spect", "reconstruct", ...study, ...mu, "--out", at("i.nii.gz")], 1),
    },
    quantify("1 lesion", ...mu, sphereOption(torsoSpheres()[1])),
  ];
  if (size !== SIZES[1]) return rows;
  writeLargeMaps(folder);
  return [
    ...rows,
    quantify("50 spheres", ...mu, ...FIFTY_SPHERES.map(sphereOption)),
    quantify("20 lesions, 512 × 512 × 400 CT and labels", "--ct", at("ct.nii"), "--labels", at("large-labels.nii")),
  ];
}

export default async () => {
  const rows = [];
  for (const size of SIZES) rows.push(...(await withScratchFolder((folder) => rowsFor(folder, size))));
  return rows;
};
