// The command line's options, as a form. A unit test checks that the two agree.
import { InputError } from "../../core/errors.ts";
import { KINETIC_MODELS } from "../../core/kinetic-models.ts";
import { CORRECTION_NAMES, SEGMENTATION_NAMES } from "../../pet/methods.ts";
import { ALL_USES, type Job, type Options, USES } from "./analysis.ts";

export interface Field {
  label: string;
  /** A list is the choices. "X,Y,Z" is that many numbers, and "list" any number of them. Default: one number. */
  kind?: "text" | "switch" | "list" | `${string},${string}` | readonly string[];
  unit?: string;
  /** What holds when it is left empty. */
  unset?: string;
}

const FROM_FILE = "from the file";

/** The first group of each job is always open. */
export const FIELD_GROUPS: Record<Job, Record<string, Record<string, Field>>> = {
  spect: {
    Reconstruction: {
      scatter: { label: "Scatter", kind: ["none", "tew", "dew", "monte-carlo"], unset: "from the windows" },
      window: { label: "Photopeak", unit: "keV", unset: "the camera's" },
      iterations: { label: "Iterations", unset: "10" },
      subsets: { label: "Subsets", unset: "10" },
    },
    Fit: {
      method: { label: "Method", kind: ["voiest", "pgtm", "gtm"], unset: "voiest" },
      background: { label: "Background", kind: ["adaptive", "uniform"], unset: "adaptive" },
      "fixed-position": { label: "Hold the outlines in place", kind: "switch" },
    },
    "Facts that the files lack, or have wrong": {
      radionuclide: { label: "Radionuclide", kind: "text", unset: FROM_FILE },
      radius: { label: "Orbit radius", kind: "list", unit: "mm", unset: FROM_FILE },
      centre: { label: "Centre of rotation", kind: "X,Y,Z", unit: "mm LPS", unset: FROM_FILE },
      "angle-zero": { label: "Angle 0", kind: ["posterior", "anterior"], unset: "the camera's" },
      "seconds-per-view": { label: "Time per view", unit: "s", unset: FROM_FILE },
      "window-limits": { label: "Window limits", kind: "LOW,HIGH", unit: "keV", unset: FROM_FILE },
      "scan-time": { label: "Scan start", kind: "text", unset: "2025-01-31T14:05" },
      "hours-since-injection": { label: "Time since injection", unit: "h", unset: FROM_FILE },
      "injected-mbq": { label: "Injected activity", unit: "MBq", unset: FROM_FILE },
      "weight-kg": { label: "Body weight", unit: "kg", unset: FROM_FILE },
      kvp: { label: "CT voltage", unit: "kV", unset: FROM_FILE },
      "assume-aligned": { label: "Accept another frame of reference", kind: "switch" },
    },
    More: {
      "decay-to": { label: "Activity refers to", kind: ["scan", "injection"], unset: "scan" },
      "post-filter": { label: "Post-filter FWHM", unit: "mm", unset: "none" },
      "scatter-factor": { label: "Dual-window factor", unset: "from the widths" },
      histories: { label: "Monte Carlo photons", unset: "by the counts" },
      rows: { label: "Detector rows", kind: "FIRST,LAST", unset: "all live rows" },
      "no-attenuation": { label: "Leave attenuation uncorrected", kind: "switch" },
    },
  },
  pet: {
    Kinetics: {
      glucose: { label: "Plasma glucose", unit: "mmol/L", unset: "needed for CMRglc" },
      "lumped-constant": { label: "Lumped constant", unset: "0.65" },
      "t-star": { label: "Patlak start t*", unit: "min", unset: "15" },
      "plasma-ratio": { label: "Plasma / whole blood", unset: "samples, or 1.1" },
    },
    "Input function": {
      segmentation: { label: "Segmentation", kind: SEGMENTATION_NAMES, unset: "vessel" },
      correction: { label: "Correction", kind: CORRECTION_NAMES, unset: "model" },
      fwhm: { label: "Resolution", kind: "X,Y,Z", unit: "mm FWHM", unset: "fitted, or 6,6,6" },
      "lower-bound": { label: "Lower bound z", unit: "mm", unset: "lowest slice" },
      "parent-fraction": { label: "Parent fraction", unset: "samples, or 1" },
    },
    Brain: {
      model: { label: "Kinetic model", kind: KINETIC_MODELS, unset: "patlak" },
      "brain-correction": { label: "Partial volume", kind: ["gtm", "none"], unset: "none" },
      "no-motion-correction": { label: "Leave head motion uncorrected", kind: "switch" },
    },
    "Facts that the files lack, or have wrong": {
      calibration: { label: "Scanner / well counter", unset: "1" },
      tracer: { label: "Tracer", kind: "text", unset: FROM_FILE },
      radionuclide: { label: "Radionuclide", kind: "text", unset: FROM_FILE },
      "scan-start": { label: "Injection to first frame", unit: "s", unset: FROM_FILE },
      "image-unit": { label: "Image unit", kind: "text", unset: FROM_FILE },
      "blood-unit": { label: "Blood activity unit", kind: "text", unset: FROM_FILE },
      "blood-time-unit": { label: "Blood time unit", kind: ["s", "min"], unset: FROM_FILE },
      "decay-correct-blood": { label: "Correct blood for decay of", kind: "text", unset: "already corrected" },
      "blood-decay-corrected": { label: "Blood is surely corrected for decay", kind: "switch" },
      "assume-aligned": { label: "Accept outlines as aligned", kind: "switch" },
    },
  },
};

/** These change an estimate, but not the reconstruction. */
export const FIT_OPTIONS: string[] = Object.keys(FIELD_GROUPS.spect.Fit);

export function fieldsOf(job: Job): Map<string, Field> {
  return new Map(Object.values(FIELD_GROUPS[job]).flatMap((group) => Object.entries(group)));
}

function parseValue({ label, kind }: Field, value: string | true): unknown {
  const refuse = (form: string): never => {
    throw new InputError(`“${label}” is “${value}”, but must be ${form}.`);
  };
  if (kind === "switch" || value === true)
    return kind === "switch" && value === true ? true : refuse("of another kind");
  if (kind === "text") return value;
  if (typeof kind === "object") return kind.includes(value) ? value : refuse(`one of ${kind.join(", ")}`);
  const numbers = value.split(",").map((part) => (part.trim() === "" ? Number.NaN : Number(part)));
  const count = kind === "list" ? numbers.length : (kind ?? "").split(",").length;
  if (numbers.length === count && numbers.every(Number.isFinite)) return kind ? numbers : numbers[0];
  return refuse(kind?.includes(",") ? `numbers in the form ${kind}` : "a number with a decimal point, such as 2.5");
}

/** The options as the command line's parser hands them on: typed, and by their names in camel case. */
export function parseOptions(job: Job, options: Options): Record<string, unknown> {
  const fields = fieldsOf(job);
  const flags: Record<string, unknown> = {};
  const camelCase = (name: string): string => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  for (const [name, value] of Object.entries(options)) {
    const field = fields.get(name);
    if (!field) throw new InputError(`This version of the workbench has no setting “${name}”.`);
    const parsed = parseValue(field, value);
    if (!name.startsWith("no-")) flags[camelCase(name)] = parsed;
  }
  for (const name of fields.keys()) if (name.startsWith("no-")) flags[camelCase(name.slice(3))] = !options[name];
  return flags;
}

const OPTION_IN_TEXT = /--([a-z][a-z-]*[a-z])(?: (?:MM|KEV)\b)?/g;
const TOOLS = { sphere: "the Sphere tool", point: "The Outline tool" };

export function optionsNamedIn(message: string): string[] {
  return Array.from(message.matchAll(OPTION_IN_TEXT), ([, name]) => name);
}

/** The library's messages name options. On the page they name the fields. */
export function inPageWords(message: string, job: Job): string {
  const names = new Map([
    ...ALL_USES.map((use) => [use, `“${USES[use].title}”`] as const),
    ...Array.from(fieldsOf(job), ([name, { label }]) => [name, `“${label}”`] as const),
    ...Object.entries(TOOLS),
  ]);
  return message.replace(OPTION_IN_TEXT, (whole, name) => names.get(name) ?? whole);
}
