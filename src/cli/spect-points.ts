import { mean } from "d3-array";
import { vec3 } from "../core/grid.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeNiftiGz } from "../formats/nifti.ts";
import { encodeTsv } from "../formats/results-files.ts";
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
}

export async function outlineClicks(
  study: SpectStudy,
  points: number[][],
  stated: StudyArguments,
): Promise<ClickedOutlines> {
  const { labelMap, lesions, warnings } = await outlinePoints(
    study.attenuation,
    points.map((point) => vec3((axis) => point[axis])),
    {
      photopeakKeV: stated.window ?? study.camera?.photopeakKeV ?? mean(study.scan.windows[0].rangesKeV.flat()),
      threads: stated.threads,
      onProgress: showProgress,
    },
  );
  const files = {
    "labels.nii.gz": await encodeNiftiGz(labelMap.volume),
    "labels.tsv": encodeTsv(["index", "name"], [...labelMap.names]),
  };
  return { outlines: labelOutlines(labelMap, lesions), files, warnings };
}
