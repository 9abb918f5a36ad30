import { range } from "d3-array";
import { formatNumber } from "../core/format-number.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeJson, encodeTsv } from "../formats/results-files.ts";
import { activityAt } from "../spect/time-course/curves.ts";
import type { LesionTimeCourse, TimeCourseResults } from "../spect/time-course/time-course.ts";
import { chart, PALETTE } from "./chart.ts";
import { html, type Markup } from "./html.ts";
import { figure, figures, reportPage, table } from "./page.ts";

const CURVE_STEPS = 80;
/** How far past the last scan a curve is drawn. */
const CURVE_REACH = 1.5;

/** The table of results as text, for the report and the terminal. */
export function timeCourseTable({ unit, lesions }: TimeCourseResults): { columns: string[]; rows: string[][] } {
  const interval = (limits: number[]): string => limits.map((limit) => formatNumber(limit)).join(" to ");
  return {
    columns: [
      "Lesion",
      "Model",
      "Effective half-life (h)",
      "95% interval",
      `Integral (${unit}·h)`,
      "95% interval",
      "Extrapolated",
    ],
    rows: lesions.map((lesion) => [
      lesion.name,
      lesion.model,
      formatNumber(lesion.effectiveHalfLifeHours),
      interval(lesion.intervals95.effectiveHalfLifeHours),
      formatNumber(lesion.timeIntegratedActivity),
      interval(lesion.intervals95.timeIntegratedActivity),
      `${Math.round(100 * (lesion.extrapolated.before + lesion.extrapolated.after))}%`,
    ]),
  };
}

function curveFigure(lesion: LesionTimeCourse, unit: string): Markup {
  const curve = {
    integral: lesion.timeIntegratedActivity,
    washoutPerHour: Math.LN2 / lesion.effectiveHalfLifeHours,
    uptakePerHour: Math.LN2 / (lesion.uptakeHalfTimeHours ?? 0),
  };
  const stretch = (from: number, to: number): { x: number[]; y: number[]; colour: string } => {
    const x = range(CURVE_STEPS + 1).map((step) => from + (to - from) * (step / CURVE_STEPS) ** 2);
    return { x, y: x.map((hours) => activityAt(curve, hours)), colour: PALETTE[0] };
  };
  const x = lesion.points.map(({ hours }) => hours);
  const [first, last] = [x[0], x[x.length - 1]];
  const [y, yError] = (["activity", "standardError"] as const).map((key) => lesion.points.map((point) => point[key]));
  const picture = chart(
    [
      { name: "Measured ± SE", x, y, yError, mark: "points", colour: "#333333" },
      { name: "Fit", ...stretch(first, last) },
      { name: "Extrapolated", ...stretch(0, first), mark: "dashed" },
      { ...stretch(last, CURVE_REACH * last), mark: "dashed" },
    ],
    { xLabel: "Hours since injection", yLabel: `Activity (${unit})` },
  );
  return figure(picture, `${lesion.name}, ${formatNumber(lesion.volumeMl)} mL`);
}

function timeCourseReport(results: TimeCourseResults): string {
  const { settings } = results.provenance;
  const { columns, rows } = timeCourseTable(results);
  const calibration = settings.calibrationErrorPercent
    ? `and ${settings.calibrationErrorPercent}% in calibration`
    : "but not calibration";
  return reportPage(
    "Time-integrated activity",
    results,
    html`${table(columns, rows)}
<p class="note">Integrals run from injection to infinity. ${settings.radionuclide} decays with a half-life of
${formatNumber(settings.physicalHalfLifeHours, 4)} h, which the curves include. Intervals cover counting noise and
${settings.repeatabilityPercent}% from scan to scan, ${calibration}. They do not cover a slower phase after the last scan.</p>
<h2>Curves</h2>${figures(results.lesions.map((lesion) => curveFigure(lesion, results.unit)))}`,
  );
}

/** What `spect time-course` writes. */
export function timeCourseFiles(results: TimeCourseResults): OutputFiles {
  const rows = results.lesions.map((lesion) => ({
    label: lesion.label,
    name: lesion.name,
    volumeMl: lesion.volumeMl,
    model: lesion.model,
    effectiveHalfLifeHours: lesion.effectiveHalfLifeHours,
    halfLifeStandardError: lesion.standardErrors.effectiveHalfLifeHours,
    halfLifeInterval95Low: lesion.intervals95.effectiveHalfLifeHours[0],
    halfLifeInterval95High: lesion.intervals95.effectiveHalfLifeHours[1],
    uptakeHalfTimeHours: lesion.uptakeHalfTimeHours,
    timeIntegratedActivity: lesion.timeIntegratedActivity,
    unit: `${results.unit} h`,
    standardError: lesion.standardErrors.timeIntegratedActivity,
    interval95Low: lesion.intervals95.timeIntegratedActivity[0],
    interval95High: lesion.intervals95.timeIntegratedActivity[1],
    timeIntegratedActivityCoefficientHours: lesion.timeIntegratedActivityCoefficientHours,
    extrapolatedBefore: lesion.extrapolated.before,
    extrapolatedAfter: lesion.extrapolated.after,
  }));
  return {
    "results.json": encodeJson(results),
    "results.tsv": encodeTsv(Object.keys(rows[0]), rows.map(Object.values)),
    "report.html": timeCourseReport(results),
  };
}
