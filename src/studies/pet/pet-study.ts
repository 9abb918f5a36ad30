import type { Study } from "../study.ts";
import { petDesign } from "./design.ts";
import { outlineTests, phantomCurves, subjectCurves } from "./inputs.ts";
import { metabolism } from "./metabolism.ts";
import { runTimes, segmentationScores } from "./segmentation.ts";

export function petStudy(isQuick: boolean): Study {
  return {
    title: "Automatic carotid segmentation in dynamic FDG PET: the paper's experiments",
    introduction: [
      "Everything here is simulated. As in the paper, an ECAT HR+ in 3D records 24 frames of a head with 8 or 5 mm " +
        "carotids, without attenuation, scatter or randoms, and they are reconstructed by Fourier rebinning and Hann-filtered " +
        "backprojection. A phantom's frames are point samples in time, and its plasma equals its whole blood.",
      "The paper's head was Zubal's phantom with its volunteers' curves. Ours is the ICBM152 atlas with Feng's input, and " +
        "has venous sinuses, jugular veins and a basilar artery too. The paper gives no count level, t*, lumped constant, " +
        "sample times or tissue region, so those are unspill's defaults. Nothing was adjusted to match a published number.",
    ],
    settings: petDesign(isQuick),
    experiments: [segmentationScores, runTimes, phantomCurves, subjectCurves, outlineTests, metabolism],
  };
}
