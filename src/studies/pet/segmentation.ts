import { sampleMean } from "../../core/statistics.ts";
import type { Experiment, Finding } from "../study.ts";
import { DIAMETERS_MM, type DiameterMm, petDesign } from "./design.ts";
import { type HeadResult, phantoms } from "./measure.ts";

const PUBLISHED_Q: Record<DiameterMm, Record<string, number | string>> = {
  8: { lma: 0.7153, manual: 0.5486, sca: 0.0022, kmeans: "not separated" },
  5: { lma: 0.3385, manual: 0.2476, sca: "not found", kmeans: "not separated" },
};

const WIDE_REGIONS =
  "LMA smooths the image to a resolution of 9.6 mm, and our regions straddle the wall within that blur: " +
  "see the volume of the outline. Where two regions meet is set by formulas in the paper's supplement, which we did " +
  "not have, so ours are a reconstruction.";
const EARLY_MERGING =
  "Our linkage joins stretches of carotid to the tissue or vein beside them before it has joined them to each other, " +
  "above all the faint 5 mm ones. The paper does not give its linkage, or how many regions made up its carotids.";
const NOT_AN_OBSERVER =
  "A threshold is not an observer: it is told where the true carotids and veins lie, and sees the unsmoothed image.";
const NO_CAROTID_CLASS =
  "SCA fails here as in the paper: its best class is many times the carotids' size. Q is then only the ratio of the " +
  "two volumes, which depends on the phantom's anatomy.";

export function meanOver(
  heads: HeadResult[],
  quantity: string,
  read: (head: HeadResult) => number | undefined,
): Finding {
  const { value, samplingError } = sampleMean(heads.map((head) => read(head) ?? Number.NaN));
  return { quantity, value, samplingError: heads.length > 1 ? samplingError : undefined };
}

/** The paper's score comes from one phantom, so it has the error of one of ours. */
function compared(finding: Finding, count: number, published: number | string, explanation?: string): Finding {
  const isNumber = typeof published === "number";
  return {
    ...finding,
    published,
    publishedError: isNumber ? finding.samplingError && finding.samplingError * Math.sqrt(count) : undefined,
    explanation,
  };
}

export const segmentationScores: Experiment = async (context) => {
  const findings = [];
  for (const diameter of DIAMETERS_MM) {
    const heads = await phantoms(context, diameter);
    const { lma, manual, sca, kmeans } = PUBLISHED_Q[diameter];
    const row = (name: string, read: (head: HeadResult) => number | undefined): Finding =>
      meanOver(heads, `${diameter} mm: ${name}`, read);
    findings.push(
      compared(
        row("Q of LMA, any regions", (head) => head.lma.q),
        heads.length,
        lma,
        WIDE_REGIONS,
      ),
      compared(
        row("Q of LMA, two regions", (head) => head.lma.pairQ),
        heads.length,
        lma,
        EARLY_MERGING,
      ),
      compared(
        row("Q of SCA", (head) => head.clusters?.sca.q),
        heads.length,
        sca,
        NO_CAROTID_CLASS,
      ),
      compared(
        row("Q of k-means", (head) => head.clusters?.kmeans.q),
        heads.length,
        kmeans,
      ),
      compared(
        row("Q of the 50% threshold (stand-in for manual)", (head) => head.thresholds[1].q),
        heads.length,
        manual,
        NOT_AN_OBSERVER,
      ),
      row("Q of pet quantify's default", (head) => head.product.q),
      row("LMA's outline over the true volume", (head) => head.lma.volumeRatio),
      row("SCA's class over the true volume", (head) => head.clusters?.sca.volumeRatio),
      row("k-means' class over the true volume", (head) => head.clusters?.kmeans.volumeRatio),
    );
  }
  const { runs, phantomSeeds } = petDesign(context.isQuick);
  return {
    title: "Table 1: overlap with the true carotids",
    method: [
      `Q is intersection over union, on the first five frames, averaged over ${phantomSeeds.length} phantoms of each ` +
        "diameter. The paper has one of each, so its scores are given the spread of ours.",
      `As in the paper, the truth picks each method's best result. For SCA and k-means that is the best class of ${runs} ` +
        "random starts with one to six classes, on pixels 2 mm apart. The paper does not say how LMA's regions became a " +
        "mask, so two readings are scored: the best union of any regions, which the later sections use, and the best two " +
        "regions at any stage of merging. Only pet quantify works without the truth.",
    ],
    findings,
  };
};

export const runTimes: Experiment = async (context) => {
  const heads: HeadResult[] = [];
  for (const diameter of DIAMETERS_MM) heads.push(...(await phantoms(context, diameter)));
  const ratio = (method: "sca" | "kmeans", name: string): Finding => ({
    ...meanOver(
      heads,
      `One start of ${name} over LMA`,
      ({ clusters, lma }) => Number(clusters?.[method].seconds) / lma.seconds,
    ),
    published: "15 to 20",
  });
  return {
    title: "Run times",
    method: [
      "Elapsed time on one thread, for every voxel of the head, with six classes. The paper's computer was a 1.86 GHz " +
        "Xeon, and it quotes its ratios from an earlier study. Ours are far lower, because our SCA and k-means converge on " +
        "10,000 curves before they see the rest. The full search of 51 starts takes many times as long as LMA.",
    ],
    findings: [
      { ...meanOver(heads, "LMA (s)", (head) => head.lma.seconds), published: "10 to 20" },
      meanOver(heads, "One start of SCA (s)", (head) => head.clusters?.sca.seconds),
      meanOver(heads, "One start of k-means (s)", (head) => head.clusters?.kmeans.seconds),
      ratio("sca", "SCA"),
      ratio("kmeans", "k-means"),
    ],
  };
};
