import * as z from "zod";
import { InputError } from "../core/errors.ts";
import { FORMAT_VERSION } from "../core/results.ts";
import { type InputFile, readText } from "./input-file.ts";

const MOST_BYTES = 2 ** 26;

/** The part of a results.json of `spect quantify` that a time course needs. */
export interface TimePoint {
  unit: "kBq/mL" | "counts/mL";
  referenceTime?: string;
  lesions: {
    label: number;
    name: string;
    volumeMl: number;
    centreMm?: readonly number[];
    concentration: number;
    standardError: number;
  }[];
  warnings: string[];
  provenance: {
    settings: {
      decayTo?: "scan" | "injection";
      hoursSinceInjection?: number;
      radionuclide?: string;
      secondsPerView?: number;
      injectedMBq?: number;
      windowKeV?: number[][];
      camera?: { collimator?: unknown; psf?: unknown };
      attenuation?: string;
      scatter?: string;
      method?: string;
    };
  };
}

const TIME_POINT = z.object({
  formatVersion: z.literal(FORMAT_VERSION),
  unit: z.enum(["kBq/mL", "counts/mL"]),
  referenceTime: z.string().optional(),
  lesions: z.array(
    z.object({
      label: z.number(),
      name: z.string(),
      volumeMl: z.number().positive(),
      centreMm: z.array(z.number()).length(3).optional(),
      concentration: z.number(),
      standardError: z.number().nonnegative(),
    }),
  ),
  warnings: z.array(z.string()),
  provenance: z.object({
    settings: z
      .object({
        decayTo: z.enum(["scan", "injection"]),
        hoursSinceInjection: z.number(),
        radionuclide: z.string(),
        secondsPerView: z.number().positive(),
        injectedMBq: z.number().positive(),
        windowKeV: z.array(z.array(z.number())),
        // Named keys come out in one order, so equal cameras compare equal.
        camera: z
          .object({
            collimator: z.object({
              holeLengthMm: z.number(),
              holeDiameterMm: z.number(),
              septalThicknessMm: z.number(),
            }),
            psf: z.object({ sigmaSlope: z.number(), sigmaAtFaceMm: z.number() }),
          })
          .partial(),
        attenuation: z.string(),
        scatter: z.string(),
        method: z.string(),
      })
      .partial(),
  }),
});

export async function readTimePoint(file: InputFile): Promise<TimePoint> {
  const refusal = (reason: string): InputError =>
    new InputError(`${file.name} is not a results.json of spect quantify: ${reason}.`);
  if (file.size > MOST_BYTES) throw refusal("it is too large");
  const value = await readText(file)
    .then(JSON.parse)
    .catch((cause) => Promise.reject(cause instanceof SyntaxError ? refusal("it is not JSON") : cause));
  const { data, error } = TIME_POINT.safeParse(value);
  if (data) return data;
  throw refusal([error.issues[0].path.join("."), error.issues[0].message].filter(Boolean).join(": "));
}
