import type { Study } from "../study.ts";
import { figure6, figure7 } from "./comparison.ts";
import { figure4, figure5, finerGrid, stoppingRule } from "./convergence.ts";
import { designOf } from "./design.ts";
import { figure8, figure9 } from "./outline-errors.ts";
import { table1 } from "./scatter.ts";

export function spectStudy(isQuick: boolean): Study {
  const design = designOf(isQuick);
  const { views, bins, rows, pixelMm, totalCounts } = design.acquisition;
  return {
    title: "The SPECT paper, reproduced",
    introduction: [
      'The experiments of "Evaluation of a method for projection-based tissue-activity estimation within small volumes-of-interest". All data are simulated.',
      `A torso holds 20 tumours of 16 mm. Each of ${design.realisations} realisations has ${totalCounts / 1e6} million counts in ${views} views of ${bins} × ${rows} pixels of ${pixelMm} mm, and OSEM has ${design.subsets} subsets. VOIest is the paper's own: one uniform background, and a fixed position. Precision is the standard deviation in percent of the mean estimate.`,
      "The paper does not give its VOI's size, the intrinsic resolution, the orbit's clearance or the torso's length. Ours are 1.5 system FWHM beyond the tumour, 3.5 mm, 20 mm and 432 mm.",
    ],
    settings: design,
    experiments: [figure4, stoppingRule, figure5, figure6, figure7, figure8, figure9, table1, finerGrid],
  };
}
