import { median, sum } from "d3-array";
import type { Curve } from "../../core/curve.ts";
import { oneWayAnova, pairedTTest } from "../../core/statistics.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { filterCurve } from "../../pet/blood-model.ts";
import type { Series } from "../../report/chart.ts";
import type { Experiment, Finding, StudyChart } from "../study.ts";
import { DIAMETERS_MM, THRESHOLDS } from "./design.ts";
import { type HeadResult, type MeasuredInput, phantoms, subjects } from "./measure.ts";
import { meanOver } from "./segmentation.ts";

export const METHODS: [name: string, inputOf: (head: HeadResult) => MeasuredInput][] = [
  ["LMA", (head) => head.lma],
  ["50% threshold", (head) => head.thresholds[1]],
  ["pet quantify's default", (head) => head.product],
];

const BQ_PER_KBQ = 1000;
const SIGNIFICANT = 0.05;
const FIRST_PASS_SECONDS = 160;
const SIMULATED_PEAK =
  "The paper blames its 10 s frames. Those lose only a little of the simulated bolus (see the row for averaging), and " +
  "the simulated heads obey Chen's two-term model more closely than real ones. Without the volunteers' curves we " +
  "cannot say whether their peaks were sharper or their correction poorer.";

export const percentOff = (value: number, reference: number): number => 100 * (value / reference - 1);
const peakError = (values: number[], { reference }: HeadResult): number =>
  percentOff(Math.max(...values), Math.max(...reference.curve.values));

function errorFindings(heads: HeadResult[], prefix: string): Finding[] {
  return [
    meanOver(heads, `${prefix}peak error of LMA, raw (%)`, (head) => peakError(head.lma.raw, head)),
    ...METHODS.map(([name, inputOf]) =>
      meanOver(heads, `${prefix}peak error of ${name} (%)`, (head) => peakError(inputOf(head).curve.values, head)),
    ),
    ...METHODS.map(([name, inputOf]) =>
      meanOver(heads, `${prefix}area error of ${name} (%)`, (head) =>
        percentOff(inputOf(head).area, head.reference.area),
      ),
    ),
  ];
}

function curveCharts(id: string, caption: string, { reference, lma }: HeadResult, referenceName: string): StudyChart[] {
  const curves: [Pick<Series, "name" | "mark" | "colour">, Curve][] = [
    [{ name: "LMA, corrected" }, lma.curve],
    [
      { name: "LMA, raw", mark: "dashed" },
      { ...lma.curve, values: lma.raw },
    ],
    [{ name: referenceName, mark: "points", colour: "#333333" }, reference.curve],
  ];
  return [true, false].map((isEarly) => ({
    id: `${id}-${isEarly ? "first-pass" : "late"}`,
    caption: `${caption}: ${isEarly ? "the first pass" : "the rest of the scan"}`,
    series: curves.map(([style, curve]) => {
      const { timesSeconds, values } = filterCurve(curve, (_, seconds) => seconds <= FIRST_PASS_SECONDS === isEarly);
      return {
        ...style,
        x: timesSeconds.map((seconds) => seconds / (isEarly ? 1 : SECONDS_PER_MINUTE)),
        y: values.map((value) => value / BQ_PER_KBQ),
      };
    }),
    axes: { xLabel: isEarly ? "Time (s)" : "Time (min)", yLabel: "kBq/mL", width: 440 },
  }));
}

export const phantomCurves: Experiment = async (context) => {
  const [findings, charts]: [Finding[], StudyChart[]] = [[], []];
  for (const diameter of DIAMETERS_MM) {
    const heads = await phantoms(context, diameter);
    findings.push(...errorFindings(heads, `${diameter} mm: `));
    charts.push(...curveCharts(`pet-phantom-${diameter}mm`, `The first ${diameter} mm phantom`, heads[0], "True"));
  }
  return {
    title: "Figure 3: the phantoms' input functions",
    method: [
      "Each outline's mean is corrected by Chen's method, with the true blood in the frames from 10 min on as samples " +
        "and one sleeve of tissue for all outlines. Errors are against the true values at mid-frame. The paper gives " +
        "no numbers here, but says that its phantoms' peaks are fully resolved.",
    ],
    findings,
    charts,
  };
};

export const subjectCurves: Experiment = async (context) => {
  const heads = await subjects(context);
  const isPublished = ({ quantity }: Finding): boolean => /peak error of (LMA|50% threshold) \(/.test(quantity);
  const areas = [heads.map(({ lma }) => lma.area), heads.map(({ reference }) => reference.area)];
  return {
    title: "Figure 5: simulated subjects, standing in for the volunteers",
    method: [
      `The paper's four volunteers are not available. These ${heads.length} simulated subjects have carotids of 4.5 to ` +
        "6 mm, frames that average over time, four venous samples with 2% noise, and arterial samples at the paper's times.",
    ],
    findings: [
      ...errorFindings(heads, "Subjects: ").map((finding) =>
        isPublished(finding) ? { ...finding, published: -26, explanation: SIMULATED_PEAK } : finding,
      ),
      meanOver(heads, "Subjects: peak error from averaging over frames alone (%)", (head) =>
        peakError(head.trueFrameValues, head),
      ),
      {
        quantity: "ANOVA of the areas, LMA against arterial: p",
        value: oneWayAnova(areas).p,
        published: "not significant",
      },
    ],
    charts: curveCharts("pet-subject", "The first simulated subject", heads[0], "Arterial samples"),
  };
};

export const outlineTests: Experiment = async (context) => {
  const [wide, narrow] = [await phantoms(context, 8), await phantoms(context, 5)];
  const people = await subjects(context);
  const groups: [string, HeadResult[]][] = [
    ["8 mm", wide],
    ["5 mm", narrow],
    ["Subjects", people],
  ];
  const findings = groups.flatMap(([name, heads]) =>
    (["raw", "corrected"] as const).flatMap((kind): Finding[] => {
      const values = (outline: HeadResult["product"]): number[] =>
        kind === "raw" ? outline.raw : outline.curve.values;
      const ps = heads.map(({ lma, thresholds }) => pairedTTest(values(lma), values(thresholds[1])).p);
      return [
        {
          quantity: `${name}, ${kind}: median p of the paired t test`,
          value: median(ps) ?? Number.NaN,
          published: "not significant",
        },
        {
          quantity: `${name}, ${kind}: heads with p < ${SIGNIFICANT}, of ${heads.length}`,
          value: sum(ps, (p) => Number(p < SIGNIFICANT)),
        },
      ];
    }),
  );
  const observed = [wide[0], narrow[0], ...people];
  const areas = THRESHOLDS.map((_, level) => observed.map(({ thresholds }) => thresholds[level].area));
  const spread = ({ thresholds }: HeadResult): number =>
    percentOff(Math.max(...thresholds.map(({ area }) => area)), Math.min(...thresholds.map(({ area }) => area)));
  return {
    title: "LMA against thresholds, standing in for three observers",
    method: [
      "The paper's manual outlines are not available. Masks at 40, 50 and 60% of the carotids' peak in the summed first " +
        "five frames stand in for its observers, and the 50% mask for its manual outline.",
      "The t test pairs LMA's curve with the 50% mask's over the 24 frames. The paper reports \"no significant " +
        'difference (P < 0.001)", which contradicts itself; we take it at its words. Raw curves from masks of different ' +
        "widths do differ, since the wider mask holds less blood. The test is sensitive to any steady offset, however " +
        "small, so read it beside the errors above.",
      "The ANOVA compares the areas from the three masks over one phantom of each diameter and the subjects. It is a " +
        "weak test, because the heads differ far more than the masks do.",
    ],
    findings: [
      ...findings,
      {
        quantity: "ANOVA of the areas from three thresholds: p",
        value: oneWayAnova(areas).p,
        published: "not significant",
      },
      meanOver(observed, "Largest over smallest of the three areas (%)", spread),
    ],
  };
};
