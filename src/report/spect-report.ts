import { formatNumber } from "../core/format-number.ts";
import { boundsMm, type Volume, vec3, voxelSizeMm } from "../core/grid.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeNiftiGz } from "../formats/nifti.ts";
import { encodeJson, encodeTsv } from "../formats/results-files.ts";
import type { SpectQuantification } from "../spect/quantify.ts";
import { fitOfLabel, type LesionFit, type LesionResult, type SpectResults } from "../spect/results.ts";
import type { Alternatives } from "../spect/voi/lesion-estimate.ts";
import type { LesionProfiles, Profile } from "../spect/voi/profiles.ts";
import { chart } from "./chart.ts";
import { html, type Markup } from "./html.ts";
import { figure, figures, reportPage, table } from "./page.ts";
import { type Plane, type SliceOptions, slicePicture } from "./slice.ts";

const COLOURS = { lesion: "#00e5ff", voi: "#7dff7d" };
const MU_RANGE_PER_CM: [number, number] = [0, 0.25];
const PICTURE_WIDTH = 200;
const PROFILE_SIZE = { width: 340, height: 210 };

/** The table of results as text, for the report and the terminal. */
export function lesionTable({ unit, lesions }: SpectResults): { columns: string[]; rows: string[][] } {
  const cells: [string, (lesion: LesionResult) => string | number | null | undefined][] = [
    ["Lesion", (lesion) => lesion.name],
    ["Bed", (lesion) => lesion.bed?.toString()],
    ["Volume (mL)", (lesion) => lesion.volumeMl],
    [`Concentration (${unit})`, (lesion) => lesion.concentration],
    ["Standard error", (lesion) => formatNumber(lesion.standardError, 2)],
    ["95% interval", (lesion) => lesion.interval95.map((limit) => formatNumber(limit)).join(" to ")],
    ["Activity (MBq)", (lesion) => lesion.activityMBq],
    ["SUV", (lesion) => lesion.suv],
    ["Moved (mm)", (lesion) => lesion.shiftErrorMm && Math.hypot(...lesion.shiftMm).toFixed(1)],
    ["Image mean", (lesion) => lesion.imageMean],
    ["Image peak", (lesion) => lesion.imagePeak],
  ];
  const known = cells.filter(([, cell]) => lesions.some((lesion) => (cell(lesion) ?? undefined) !== undefined));
  const text = (value: string | number | null | undefined): string =>
    typeof value === "string" ? value : formatNumber(value ?? undefined);
  return {
    columns: known.map(([name]) => name),
    rows: lesions.map((lesion) => known.map(([, cell]) => text(cell(lesion)))),
  };
}

const ALTERNATIVE_NAMES: Alternatives<string> = {
  outlineLarger: "Outline 1 mm larger",
  outlineSmaller: "Outline 1 mm smaller",
  psfWider: "PSF 10% wider",
  psfNarrower: "PSF 10% narrower",
};

const triple = (values: readonly number[]): string =>
  values.map((value) => (Math.round(10 * value) / 10 + 0).toFixed(1)).join(", ");

function alternativesTable({ unit, lesions }: SpectResults): Markup {
  const changes = Object.keys(ALTERNATIVE_NAMES) as (keyof Alternatives)[];
  const percent = (ratio: number): string => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(0)}%`;
  const rows = lesions.map((lesion) => [
    lesion.name,
    ...changes.map((change) => {
      const { concentration, volumeMl } = lesion.alternatives?.[change] ?? lesion;
      // A percentage of a value that may be zero says nothing.
      if (lesion.interval95[0] <= 0) return `${formatNumber(concentration, 2)} ${unit}`;
      const ratio = concentration / lesion.concentration;
      return `${percent(ratio)} / ${percent((ratio * volumeMl) / lesion.volumeMl)}`;
    }),
  ]);
  return html`<h2>Errors that the interval does not cover</h2>
<p class="note">How concentration / total activity would change. An error in the camera's calibration adds to these.</p>
${table(["Lesion", ...Object.values(ALTERNATIVE_NAMES)], rows)}`;
}

function profileChart(
  { offsetsMm: x, measured, fitted, withoutLesion }: Profile,
  direction: string,
  size: typeof PROFILE_SIZE,
): Markup {
  const series = [
    { name: "Measured", x, y: measured, mark: "points" as const, colour: "#333333" },
    { name: "Fitted", x, y: fitted },
    { name: "Without lesion", x, y: withoutLesion, mark: "dashed" as const },
  ];
  return chart(series, {
    xLabel: `${direction} from the lesion (mm)`,
    yLabel: "Counts, all views",
    ...size,
  });
}

export function profileCharts(
  { transaxial, axial }: LesionProfiles,
  size: typeof PROFILE_SIZE = PROFILE_SIZE,
): Markup[] {
  return [profileChart(transaxial, "Across the detector", size), profileChart(axial, "Towards the head", size)];
}

function lesionSection({ results, image, mu }: SpectQuantification, fit: LesionFit, order: number): Markup {
  const { voi, tissues, profiles } = fit;
  const lesion = results.lesions.find(({ label }) => label === voi.lesions[order].label) as LesionResult;
  const onVoi = (data: Float32Array): Volume => ({ ...voi.grid, data });
  const own = tissues[order].fractions;
  const common: Omit<SliceOptions, "plane" | "centreMm" | "widthMm" | "heightMm"> = {
    pixelMm: voxelSizeMm(image)[0],
    unit: results.unit,
    anatomy: { volume: mu, range: MU_RANGE_PER_CM },
    outlines: [
      { volume: onVoi(voi.mask), colour: COLOURS.voi, isDashed: true },
      { volume: onVoi(own), colour: COLOURS.lesion, level: own.reduce((most, value) => Math.max(most, value)) / 2.5 },
    ],
    displayWidth: PICTURE_WIDTH,
  };
  const centreMm = vec3((axis) => lesion.centreMm[axis] + lesion.shiftMm[axis]);
  const [field, { lowMm, highMm }] = [boundsMm(image), voi.lesions[order]];
  const wholeMm = field.highMm[0] - field.lowMm[0];
  const closeMm = Math.max(...vec3((axis) => highMm[axis] - lowMm[axis])) + 4 * voi.marginMm;
  const middleMm = vec3((axis) => (axis === 2 ? centreMm[2] : (field.lowMm[axis] + field.highMm[axis]) / 2));
  const closeUp = (plane: Plane): Markup =>
    figure(
      slicePicture(image, { ...common, plane, centreMm, widthMm: closeMm, heightMm: closeMm }),
      `${plane}, ${Math.round(closeMm)} mm across`,
    );
  const rows = tissues.map((tissue) => [
    tissue.name,
    formatNumber(tissue.volumeMl),
    formatNumber(tissue.concentration),
    formatNumber(tissue.standardError, 2),
  ]);
  return html`<h2>${lesion.name}</h2>
<p class="note">Centre (${triple(lesion.centreMm)}) mm LPS${
    lesion.shiftErrorMm && `, moved by (${triple(lesion.shiftMm)}) ± (${triple(lesion.shiftErrorMm)}) mm`
  }. System resolution ${voi.fwhmMm.toFixed(1)} mm FWHM${fit.dispersion !== undefined && `; χ² per bin ${fit.dispersion.toFixed(2)}`}. The outline is solid blue and the VOI dashed green.</p>
${figures([
  figure(
    slicePicture(image, { ...common, plane: "axial", centreMm: middleMm, widthMm: wholeMm, heightMm: wholeMm }),
    "axial, whole field",
  ),
  (["axial", "coronal", "sagittal"] as const).map(closeUp),
])}
${figures([
  profiles && profileCharts(profiles[order]),
  html`<div>${table(["In the VOI", "mL", results.unit, "±"], rows)}</div>`,
])}`;
}

export function spectReport(quantification: SpectQuantification): string {
  const { results, fits } = quantification;
  const { settings } = results.provenance;
  const { columns, rows } = lesionTable(results);
  const moment = settings.decayTo === "injection" ? "injection" : "the start of the scan";
  const sections = results.lesions.map(({ label }) => {
    const fit = fitOfLabel(fits, label);
    return lesionSection(
      quantification,
      fit,
      fit.voi.lesions.findIndex((lesion) => lesion.label === label),
    );
  });
  return reportPage(
    "SPECT lesion activity",
    results,
    html`${table(columns, rows)}
<p class="note">Activity refers to ${moment}${results.referenceTime && `, ${results.referenceTime.replace("T", " ")}`}.
Method: ${settings.method}. OSEM with ${settings.iterations} iterations of ${settings.subsets} subsets; scatter: ${settings.scatter}.
${Math.hypot(...results.attenuationShiftMm) > 0 && `The CT was off: the attenuation map was moved by (${triple(results.attenuationShiftMm)}) mm LPS.`}
The image mean and peak (eight central voxels) are not corrected for blur. The interval covers counting noise and the voxels' size,
not errors in the outline, the camera's resolution or its calibration.</p>
${results.lesions[0].alternatives && alternativesTable(results)}${sections}`,
  );
}

/** What `spect quantify` writes. */
export async function spectResultFiles(quantification: SpectQuantification): Promise<OutputFiles> {
  const { results, image } = quantification;
  const reconstruction = encodeNiftiGz(image, results.unit);
  const rows = results.lesions.map((lesion) => ({
    label: lesion.label,
    name: lesion.name,
    volumeMl: lesion.volumeMl,
    concentration: lesion.concentration,
    unit: results.unit,
    standardError: lesion.standardError,
    interval95Low: lesion.interval95[0],
    interval95High: lesion.interval95[1],
    activityMBq: lesion.activityMBq ?? undefined,
    suv: lesion.suv,
    imageMean: lesion.imageMean,
    imagePeak: lesion.imagePeak,
    shiftXMm: lesion.shiftMm[0],
    shiftYMm: lesion.shiftMm[1],
    shiftZMm: lesion.shiftMm[2],
  }));
  return {
    "results.json": encodeJson(results),
    "results.tsv": encodeTsv(Object.keys(rows[0]), rows.map(Object.values)),
    "report.html": spectReport(quantification),
    "reconstruction.nii.gz": await reconstruction,
  };
}
