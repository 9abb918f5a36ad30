import { join } from "node:path";
import { mean } from "d3-array";
import { vec3 } from "../core/grid.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeNiftiGz } from "../formats/nifti.ts";
import { encodeTsv } from "../formats/results-files.ts";
import { chooseWindows } from "../spect/energy-windows.ts";
import { labelOutlines, type Outlines } from "../spect/outlines.ts";
import { outlinePoints } from "../spect/point/outline-points.ts";
import type { SpectStudy } from "../spect/study.ts";
import type { StudyArguments } from "./spect-study.ts";
import { showProgress } from "./terminal.ts";

export interface ClickedOutlines {
  outlines: Outlines;
  /** The labels, for review and for `--labels`. */
  files: OutputFiles;
  warnings: string[];
  /** Says where the labels are and how to use them again. */
  note: string;
}

/** Not "labels", which would replace the user's own where the results go into the study's folder. */
const STEM = "point-labels";

export async function outlineClicks(
  study: SpectStudy,
  points: number[][],
  stated: StudyArguments,
): Promise<ClickedOutlines> {
  const { labelMap, lesions, warnings } = await outlinePoints(
    study.attenuation,
    points.map((point) => vec3((axis) => point[axis])),
    {
      photopeakKeV:
        stated.window ?? study.camera?.photopeakKeV ?? mean(chooseWindows(study.scan.windows).peak.rangesKeV.flat()),
      threads: stated.threads,
      onProgress: showProgress,
    },
  );
  const files = {
    [`${STEM}.nii.gz`]: await encodeNiftiGz(labelMap.volume),
    [`${STEM}.tsv`]: encodeTsv(["index", "name"], [...labelMap.names]),
  };
  const note = `Review the outlines. To use them again: --labels ${join(stated.out, `${STEM}.nii.gz`)} --lesions ${lesions.join(",")}`;
  return { outlines: labelOutlines(labelMap, lesions), files, warnings, note };
}
