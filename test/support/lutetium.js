import { join } from "node:path";
import { Inputs } from "../../dist/cli/node.js";
import { withWorkspace } from "../../dist/compute/workspace.js";
import { total, weightedMean } from "../../dist/core/arrays.js";
import { readCamera, readProjections, readVolume } from "../../dist/index.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";
import { prepareAcquisition } from "../../dist/spect/acquisition.js";
import { finishImage, reconstructSettings, runReconstruction } from "../../dist/spect/reconstruct.js";

/** The kidneys and the liver. */
const ORGANS_MM = [
  [-60, 75, -120],
  [88, 65, -120],
  [-70, 10, -50],
];

/** The real Lu-177 abdomen in `folder`, with its share of scatter and the means of 60 mm spheres in its organs. */
export async function reconstructLutetium(folder, scatter) {
  const open = (name) => new Inputs().open(join(folder, name), name);
  const study = {
    scan: await readProjections(await open("projections.dcm")),
    camera: await readCamera(await open("camera.json")),
    attenuation: { ct: await readVolume(await open("ct.nrrd")) },
  };
  const options = { scatter, iterations: 6 };
  const acquisition = await prepareAcquisition(study, options);
  return withWorkspace(undefined, async (workspace) => {
    const reconstruction = await runReconstruction(
      workspace,
      acquisition,
      reconstructSettings(study, acquisition, options),
      options,
    );
    const image = await finishImage(reconstruction);
    return {
      acquisition,
      image,
      scatterFraction: total(reconstruction.scatter.projections) / total(reconstruction.counts),
      organs: ORGANS_MM.map((centreMm) =>
        weightedMean(image.data, sphereFractions(image, { centreMm, diameterMm: 60 })),
      ),
    };
  });
}
