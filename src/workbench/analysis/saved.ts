// The saved analysis. Every later release must open version 1: add a version rather than change it.
import * as z from "zod";
import { InputError } from "../../core/errors.ts";
import { VERSION } from "../../core/results.ts";
import { encodeJson } from "../../formats/results-files.ts";
import { ALL_USES, type Analysis, SAVED_FORMAT, type Use } from "./analysis.ts";
import { parseOptions } from "./fields.ts";

const FORMAT_VERSION = 1;

const label = z
  .int()
  .min(1)
  .max(2 ** 31 - 1);
const coordinate = z.number().min(-1e4).max(1e4);
const pointMm = z.tuple([coordinate, coordinate, coordinate]).readonly();
const diameterMm = z.number().min(1).max(150);
const curve = z
  .strictObject({ timesSeconds: z.array(z.number()), values: z.array(z.number()) })
  .refine(({ timesSeconds, values }) => timesSeconds.length === values.length)
  .optional();

const EDIT = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("point"), label, atMm: pointMm }),
  z.strictObject({ kind: z.literal("sphere"), label, centreMm: pointMm, diameterMm }),
  z.strictObject({ kind: z.enum(["paint", "erase"]), label, pathMm: z.array(pointMm).min(1), diameterMm }),
  z.strictObject({ kind: z.literal("remove"), label }),
  z.strictObject({ kind: z.literal("name"), label, name: z.string() }),
  z.strictObject({ kind: z.literal("role"), label, isLesion: z.boolean() }),
]);

const SAVED = z.strictObject({
  format: z.literal(SAVED_FORMAT),
  formatVersion: z.literal(FORMAT_VERSION),
  version: z.string(),
  job: z.enum(["spect", "pet"]),
  inputs: z.array(z.strictObject({ use: z.enum(ALL_USES), sha256: z.hash("sha256") })),
  options: z.record(z.string(), z.union([z.string(), z.literal(true)])),
  builtInCamera: z.strictObject({ name: z.string(), sensitivity: z.string().optional() }).optional(),
  pastedBlood: z
    .strictObject({
      unit: z.literal("Bq/mL").optional(),
      wholeBlood: curve,
      plasma: curve,
      parentPlasma: curve,
      parentFraction: curve,
      plasmaRatio: curve,
    })
    .optional(),
  pickedRegions: z.strictObject({ count: label, pointsMm: z.array(pointMm).min(1) }).optional(),
  edits: z.array(EDIT),
});

/** Files are known by their checksums alone, because a path often holds a patient's name. */
export interface SavedAnalysis extends Omit<Analysis, "inputs"> {
  version: string;
  inputs: { use: Use; sha256: string }[];
}

export function encodeSaved(analysis: Analysis, inputs: SavedAnalysis["inputs"]): string {
  return encodeJson({ format: SAVED_FORMAT, formatVersion: FORMAT_VERSION, version: VERSION, ...analysis, inputs });
}

export function readSaved(text: string): SavedAnalysis {
  let value: { formatVersion?: number };
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new InputError("The saved analysis is damaged or cut short.", { cause });
  }
  if (Number(value?.formatVersion) > FORMAT_VERSION) {
    throw new InputError("The analysis was saved by a later version of unspill. Open it with that version.");
  }
  const { data, error } = SAVED.safeParse(value);
  if (!data) throw new InputError(`The saved analysis is damaged at “${error.issues[0].path.join(".")}”.`);
  const { format: _, formatVersion: __, ...saved } = data;
  parseOptions(saved.job, saved.options);
  return saved;
}
