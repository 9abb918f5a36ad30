import { InputError } from "../../core/errors.ts";
import type { Vec3 } from "../../core/grid.ts";
import type { EnergyWindow, ProjectionScan } from "../../core/projections.ts";
import { canonicalRadionuclide } from "../../core/radionuclides.ts";
import { type InputFile, readText } from "../input-file.ts";
import { formatIsoTime, parseIsoTime, parseLocalTime } from "../local-time.ts";
import { checkProjectionSizes, checkScan, normalAngleDeg } from "../scan-checks.ts";
import { type InterfileHeader, openInterfileData, readInterfileHeader } from "./header.ts";

const MM_PER_CM = 10;
/** No orbit is this wide in cm, so a SIMIND 7 header that says more has been converted to mm already. */
const WIDEST_ORBIT_CM = 70;

type AngleConvention = Pick<ProjectionScan, "angleZero" | "isAngleZeroCertain">;

/** The standard and SIMIND put 0° at the top, and STIR behind the patient. Headers seldom say who wrote them. */
function angleConvention(header: InterfileHeader): AngleConvention {
  const [stated, doubt] = header.text("angle zero")?.toLowerCase().split(/\W+/) ?? [];
  if (stated === "dicom") return {};
  if (stated === "posterior" || stated === "anterior") return { angleZero: stated, isAngleZeroCertain: !doubt };
  if (stated) throw new InputError(`"angle zero" in ${header.name} must be posterior or anterior.`);
  const format = header.text("number format") ?? "";
  const isStir =
    /\.hs$/i.test(header.name) ||
    /stir/i.test(header.text("version of keys") ?? "") ||
    header.text("radii") !== undefined;
  if (header.isSimind && !isStir) return { angleZero: "anterior", isAngleZeroCertain: true };
  // The standard has no "float", which STIR writes, but so do others.
  return { angleZero: isStir || /^float$/i.test(format) ? "posterior" : "anterior", isAngleZeroCertain: isStir };
}

function headLayout(header: InterfileHeader): { heads: number; viewsPerHead: number } {
  const projections = header.required("number of projections");
  const statedHeads = header.number("number of detector heads") ?? 1;
  const starts = header.numbers("start angle");
  const views =
    header.number("number of images/energy window") ?? projections * Math.min(statedHeads, starts.length || 1);
  // Exports often merge their heads into one run of views, and still count the heads.
  if (views === projections && new Set(starts).size <= 1) return { heads: 1, viewsPerHead: views };
  if (views !== projections * statedHeads || starts.length < statedHeads) {
    throw new InputError(
      `${header.name} has ${views} images per window, which is not ${projections} projections from each of ` +
        `${statedHeads} heads with a start angle of its own.`,
    );
  }
  return { heads: statedHeads, viewsPerHead: projections };
}

function headAngles(header: InterfileHeader, head: number, views: number): number[] {
  const ofHead = <Value>(values: Value[]): Value | undefined => values[head] ?? values[0];
  const direction = ofHead(header.all("direction of rotation"))?.toUpperCase() ?? "CW";
  if (!/^(CW|CCW|CC)$/.test(direction))
    throw new InputError(`The direction of rotation in ${header.name} must be CW or CCW.`);
  const extentDeg = ofHead(header.numbers("extent of rotation"));
  if (!extentDeg || extentDeg < 0) throw new InputError(`${header.name} lacks a positive "extent of rotation".`);
  const startDeg = ofHead(header.numbers("start angle")) ?? 0;
  const stepDeg = ((direction === "CW" ? -1 : 1) * extentDeg) / views;
  return Array.from({ length: views }, (_, view) => startDeg + view * stepDeg);
}

async function simindOrbitMm(file: InputFile, header: InterfileHeader): Promise<number[]> {
  const name = header.text("non-uniform orbit file")?.split(/[\\/]/).at(-1) ?? file.name.replace(/[^.]*$/, "cor");
  const orbit = await file.sibling(name);
  if (!orbit) throw new InputError(`${file.name} needs its orbit file ${name} in the same folder.`);
  const lines = (await readText(orbit)).split(/[\r\n]+/).filter((line) => line.trim());
  return lines.map((line) => MM_PER_CM * Number.parseFloat(line));
}

async function readRadiiMm(
  file: InputFile,
  header: InterfileHeader,
  heads: number,
  viewsPerHead: number,
): Promise<number[] | undefined> {
  const isContoured = /^non/i.test(header.text("orbit") ?? "");
  const lists = isContoured ? header.lists("radii", "radius") : header.lists("radius", "radii");
  if (isContoured && !(lists[0]?.length > 1) && header.isSimind) return simindOrbitMm(file, header);
  if (!lists.flat().some(Boolean)) return undefined;
  if (lists[0].length === heads * viewsPerHead && lists[0].length > 1) return lists[0];
  const version = Number(header.text("program version")?.match(/\d+/)?.[0] ?? 7);
  const mmPerUnit = header.isSimind && version < 8 && lists[0][0] < WIDEST_ORBIT_CM ? MM_PER_CM : 1;
  return Array.from({ length: heads }, (_, head) => lists[head] ?? lists[0]).flatMap((list) =>
    list.length === 1 ? Array(viewsPerHead).fill(mmPerUnit * list[0]) : list,
  );
}

function windowRanges(header: InterfileHeader, window: number): EnergyWindow["rangesKeV"] {
  const limits = (side: string): number[] =>
    header.lists(`energy window ${side} level [${window + 1}]`)[0] ??
    header.lists(`energy window ${side} level`)[window] ??
    [];
  const [lower, upper] = [limits("lower"), limits("upper")];
  return lower.map((limit, range): [number, number] => [limit, upper[range]]).filter(([, limit]) => limit !== 0);
}

/** What may put the patient elsewhere than the header's angles say. */
function geometryDoubts(header: InterfileHeader, { angleZero }: AngleConvention): string[] {
  const doubts = [];
  if (/feet|prone|right|left/i.test(`${header.text("patient orientation")} ${header.text("patient rotation")}`)) {
    doubts.push("The patient was not head first and supine, but the Interfile views are placed as if they were.");
  }
  if (
    angleZero === "anterior" &&
    !header.text("angle zero") &&
    header.numbers("start angle").some((start) => start % 180 !== 0)
  ) {
    doubts.push(
      "Interfile writers differ on the sense of a start angle other than 0° or 180°. It is taken as counter-clockwise.",
    );
  }
  if (!/corrected/i.test(header.text("centre of rotation") ?? "") && header.lists("x offset").flat().some(Boolean)) {
    doubts.push("The header gives a centre-of-rotation offset, which is not applied.");
  }
  return doubts;
}

function studyFacts(header: InterfileHeader): Partial<ProjectionScan> {
  const nuclide = header.text("isotope name", "isotope name [1]", "radionuclide name [1]", "radionuclide", "isotope");
  return {
    startTime: formatIsoTime(parseLocalTime(header.text("study date"), header.text("study time"))),
    radionuclide: nuclide && canonicalRadionuclide(nuclide),
    isDecayCorrected: header.flag("decay corrected"),
    isDeadTimeCorrected: header.flag("dead time corrected"),
    isScatterFree: header.flag("scatter free"),
    injectedMBq: header.number("injected activity (MBq)"),
    injectionTime: formatIsoTime(parseIsoTime(header.text("injection time"))),
    weightKg: header.number("patient weight (kg)"),
    frameOfReferenceUid: header.text("frame of reference uid"),
  };
}

/** Interfile 3.3 and its STIR and SIMIND dialects. The data hold each window in turn, and in it each head. */
export async function readInterfileProjections(file: InputFile): Promise<ProjectionScan> {
  const header = await readInterfileHeader(file);
  if (!header.holdsProjections) throw new InputError(`${file.name} is an Interfile image, not SPECT projections.`);
  const [bins, rows] = [header.required("matrix size [1]"), header.required("matrix size [2]")];
  const { heads, viewsPerHead } = headLayout(header);
  const views = heads * viewsPerHead;
  const windows = header.number("number of energy windows") ?? 1;
  const readValues = await openInterfileData(
    file,
    header,
    checkProjectionSizes(file.name, { bins, rows, views, windows }),
  );
  const convention = angleConvention(header);
  const turnDeg = convention.angleZero === "anterior" ? 180 : 0;
  const anglesDeg =
    header.lists("view angles")[0] ??
    Array.from({ length: heads }, (_, head) => headAngles(header, head, viewsPerHead)).flat();
  if (anglesDeg.length !== views)
    throw new InputError(`${file.name} has ${anglesDeg.length} angles for ${views} views.`);
  const secondsPerView = header.number("time per projection (sec)") || undefined;
  const doubts = geometryDoubts(header, convention);
  const perWindow = bins * rows * views;
  const data = await readValues(0, windows * perWindow);
  const hasHeads = heads > 1;
  return checkScan(file.name, {
    geometry: {
      bins,
      rows,
      binMm: header.pixelMm(1),
      rowMm: header.pixelMm(2),
      anglesDeg: anglesDeg.map((angleDeg) => normalAngleDeg(angleDeg + turnDeg)),
      radiiMm: await readRadiiMm(file, header, heads, viewsPerHead),
      centreMm: (header.lists("centre in patient LPS (mm)")[0] ?? [0, 0, 0]) as unknown as Vec3,
    },
    windows: Array.from({ length: windows }, (_, window) => ({
      rangesKeV: windowRanges(header, window),
      counts: new Float32Array(data.subarray(window * perWindow, (window + 1) * perWindow)),
    })),
    ...convention,
    secondsPerView,
    viewStartSeconds:
      header.lists("view start times (sec)")[0] ??
      (hasHeads && secondsPerView ? anglesDeg.map((_, view) => (view % viewsPerHead) * secondsPerView) : undefined),
    viewHeads:
      header.lists("view heads")[0] ??
      (hasHeads ? anglesDeg.map((_, view) => Math.floor(view / viewsPerHead)) : undefined),
    ...studyFacts(header),
    isGeometryUnchecked: doubts.length > 0 || header.flag("geometry unchecked") || undefined,
    warnings: [...header.all("warning"), ...doubts],
  });
}
