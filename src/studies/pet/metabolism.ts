import { linearRegression } from "../../core/statistics.ts";
import type { Experiment, Finding, StudyChart } from "../study.ts";
import { METHODS } from "./inputs.ts";
import { type HeadResult, phantoms, subjects } from "./measure.ts";
import { meanOver } from "./segmentation.ts";

const UNIT = "µmol/100 cm³/min";

type Values = (head: HeadResult) => number[];

function regressionFindings(group: string, heads: HeadResult[]): Finding[] {
  const pairs: [string, Values, Values][] = [
    ...METHODS.map(([name, inputOf]): [string, Values, Values] => [
      `${name} on the reference`,
      (head) => head.reference.cmrglc,
      (head) => inputOf(head).cmrglc,
    ]),
    ["LMA on the 50% threshold", (head) => head.thresholds[1].cmrglc, (head) => head.lma.cmrglc],
  ];
  const lines = heads.flatMap((head) => pairs.map(([, x, y]) => linearRegression(x(head), y(head))));
  return [
    ...pairs.map(([name, x, y]) =>
      meanOver(heads, `${group}: slope of ${name}`, (head) => linearRegression(x(head), y(head)).slope.value),
    ),
    {
      quantity: `${group}: largest intercept (${UNIT})`,
      value: Math.max(...lines.map(({ intercept }) => Math.abs(intercept.value))),
    },
    {
      quantity: `${group}: largest 1 − r`,
      value: 1 - Math.min(...lines.map(({ r }) => r)),
      published: "excellent correlation",
    },
  ];
}

function scatter(id: string, caption: string, heads: HeadResult[]): StudyChart {
  const x = heads.flatMap(({ reference }) => reference.cmrglc);
  const ends = [Math.min(...x), Math.max(...x)];
  return {
    id,
    caption,
    series: [
      ...METHODS.map(([name, inputOf]) => ({
        name,
        x,
        y: heads.flatMap((head) => inputOf(head).cmrglc),
        mark: "points" as const,
      })),
      { name: "Identity", x: ends, y: ends, mark: "dashed", colour: "#333333" },
    ],
    axes: { xLabel: "CMRglc with the reference input", yLabel: `CMRglc (${UNIT})`, width: 440, height: 320 },
  };
}

export const metabolism: Experiment = async (context) => {
  const [wide, narrow] = [await phantoms(context, 8), await phantoms(context, 5)];
  const people = await subjects(context);
  return {
    title: "Table 2: CMRglc with image-derived and reference inputs",
    method: [
      "Patlak from 15 min, regressed within each head over 20 regions of a phantom, or 25 of a simulated subject where " +
        "the paper has 62. The reference is a phantom's true input, or a subject's arterial samples. We had the paper's " +
        "text but not this table, so there are no published slopes to compare with.",
      "An error in the input scales all regions nearly alike, so r is close to 1 whatever the input. The slope is the " +
        "figure that shows accuracy.",
    ],
    findings: [
      ...regressionFindings("8 mm", wide),
      ...regressionFindings("5 mm", narrow),
      ...regressionFindings("Subjects", people),
    ],
    charts: [
      scatter("pet-cmrglc-phantoms", "All phantoms", [...wide, ...narrow]),
      scatter("pet-cmrglc-subjects", "Simulated subjects", people),
    ],
  };
};
