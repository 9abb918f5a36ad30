import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { fileKind } from "./file-kind.ts";
import type { InputFile } from "./input-file.ts";
import { readInterfileProjections } from "./interfile/projections.ts";

/** SPECT projections in any supported format, in patient LPS. */
export async function readProjections(file: InputFile): Promise<ProjectionScan> {
  if ((await fileKind(file)) === "interfile") return readInterfileProjections(file);
  throw new InputError(`${file.name} is not a file of SPECT projections: use an Interfile header.`);
}
