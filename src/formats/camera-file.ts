import JSON5 from "json5";
import * as z from "zod";
import { PHOTOPEAK_RANGE_KEV } from "../core/attenuation-coefficients.ts";
import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import { type InputFile, readText } from "./input-file.ts";

const MOST_BYTES = 2 ** 16;

/** The ranges hold every parallel-hole camera in use, and little more, so that a value in cm or per kBq is caught. */
const between = (lowest: number, highest: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === "string" && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value),
    z
      .number({
        error: ({ input }) =>
          input === undefined ? "is missing" : `is ${JSON5.stringify(input)}, but must be a number`,
      })
      .refine((value) => value >= lowest && value <= highest, {
        error: ({ input }) => `is ${input}, but must lie between ${lowest} and ${highest}: check its unit`,
      }),
  );

// Unknown keys are refused, because a misspelt one would silently drop a correction.
const CAMERA = z
  .strictObject({
    name: z.string(),
    source: z.string(),
    collimator: z.strictObject({
      holeLengthMm: between(10, 150),
      holeDiameterMm: between(0.6, 10),
      septalThicknessMm: between(0.06, 5),
    }),
    intrinsicFwhmMm: between(1, 10),
    psf: z.strictObject({ sigmaSlope: between(0, 0.15), sigmaAtFaceMm: between(0.3, 10) }),
    photopeakKeV: between(...PHOTOPEAK_RANGE_KEV),
    sensitivityCpsPerMBq: between(0.5, 5000),
    calibratedWith: z.strictObject({
      radionuclide: z.string(),
      windowKeV: z.array(z.tuple([z.number(), z.number()])),
      scatter: z.string(),
    }),
    angleZero: z
      .string()
      .trim()
      .toLowerCase()
      .pipe(z.enum(["posterior", "anterior"], 'must be "posterior" or "anterior"')),
    crystalThicknessMm: between(3, 30),
    energyResolutionPercent: between(2, 25),
    deadTimeMicroseconds: between(0.01, 100),
  })
  .partial()
  .refine((camera) => !camera.collimator || camera.intrinsicFwhmMm || camera.psf, {
    error: "gives a collimator without intrinsicFwhmMm",
  });

/** Checks a camera's keys and ranges. `name` stands in messages. */
export function checkCamera(value: unknown, name: string = "The camera"): Camera {
  const { data, error } = CAMERA.safeParse(value);
  if (data) return data;
  const [{ path, message }] = error.issues.toSorted(
    (a, b) => Number(b.code === "unrecognized_keys") - Number(a.code === "unrecognized_keys"),
  );
  throw new InputError(`${[`${name}:`, path.join("."), message].filter(Boolean).join(" ")}.`);
}

/** Camera files are typed by hand, so comments and trailing commas are allowed. A null counts as absent. */
export async function readCamera(file: InputFile): Promise<Camera> {
  if (file.size > MOST_BYTES) throw new InputError(`${file.name} is too large to be a camera file.`);
  const text = await readText(file);
  let value: unknown;
  try {
    value = JSON5.parse(text, (_, entry) => entry ?? undefined);
  } catch (cause) {
    throw new InputError(
      `${file.name} is not a camera file in JSON, saved as UTF-8: ${(cause as Error).message.replace("JSON5: ", "")}.`,
      {
        cause,
      },
    );
  }
  return checkCamera(value, file.name);
}
