import { total } from "../core/arrays.ts";
import { voxelVolumeMl } from "../core/grid.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeInterfileProjections } from "../formats/interfile/write-projections.ts";
import { encodeNiftiGz } from "../formats/nifti.ts";
import { encodeJson } from "../formats/results-files.ts";
import { sphereVolumeMl } from "../phantoms/sphere.ts";
import { BODY_LABEL, FIRST_LESION_LABEL, torsoLabels } from "../phantoms/torso.ts";
import type { SimulatedSpect } from "./simulate.ts";

function truthOf({ torso, noisefree, noisy, parts, camera, activity }: SimulatedSpect, seed: number): unknown {
  const spheres = torso?.spheres.map((sphere, index) => [
    FIRST_LESION_LABEL + index,
    {
      name: `sphere ${index + 1}`,
      concentration: torso.concentration,
      centre_LPS_mm: sphere.centreMm,
      diameter_mm: sphere.diameterMm,
      volume_mL: sphereVolumeMl(sphere),
    },
  ]);
  return {
    seed,
    concentration_units: "kBq/mL",
    labels: torso && {
      [BODY_LABEL]: { name: "background", concentration: torso.background },
      ...Object.fromEntries(spheres ?? []),
    },
    sensitivity_cps_per_MBq: camera.sensitivityCpsPerMBq,
    seconds_per_view: noisefree.secondsPerView,
    total_activity_MBq: (total(activity.data) * voxelVolumeMl(activity)) / 1000,
    expected_total_counts: Math.round(total(noisefree.windows[0].counts)),
    total_counts: total(noisy.windows[0].counts),
    scatter_fraction: parts && total(parts.scatter.windows[0].counts) / total(noisefree.windows[0].counts),
  };
}

/** A study that `spect quantify` reads as it is. */
export async function simulatedSpectFiles(simulated: SimulatedSpect, seed: number): Promise<OutputFiles> {
  const { torso, noisefree, noisy, parts, camera, activity, mu } = simulated;
  const images = {
    "activity.nii.gz": encodeNiftiGz(activity, "kBq/mL"),
    "mu.nii.gz": encodeNiftiGz(mu, "1/cm"),
    ...(torso && {
      "labels.nii.gz": encodeNiftiGz(torsoLabels(torso.spheres, true)),
      "lesions.nii.gz": encodeNiftiGz(torsoLabels(torso.spheres, false)),
    }),
  };
  const files: OutputFiles = {
    ...encodeInterfileProjections(noisy, "counts"),
    ...encodeInterfileProjections(noisefree, "noisefree"),
    ...(parts && {
      ...encodeInterfileProjections(parts.primary, "primary"),
      ...encodeInterfileProjections(parts.scatter, "scatter"),
    }),
    "camera.json": encodeJson(camera),
    "truth.json": encodeJson(truthOf(simulated, seed)),
  };
  for (const [name, bytes] of Object.entries(images)) files[name] = await bytes;
  return files;
}
