import { InputError } from "../core/errors.ts";

type Placed = { frameOfReferenceUid?: string } | undefined;

/** True only where `item` and at least one of `others` state a frame of reference, and it is none of theirs. */
export function isInOtherFrame(item: Placed, others: Placed[]): boolean {
  const stated = others.flatMap((other) => other?.frameOfReferenceUid ?? []);
  return item?.frameOfReferenceUid !== undefined && stated.length > 0 && !stated.includes(item.frameOfReferenceUid);
}

/** Outlines from another examination fall on the wrong anatomy, and nothing later would show it. */
export function requireSameFrame(outlines: Placed, images: Placed[]): void {
  if (!isInOtherFrame(outlines, images)) return;
  throw new InputError(
    "The outlines have another DICOM frame of reference than the scan, so they were drawn on another examination. " +
      "Register them to it. If only an anonymiser changed the UID, give --assume-aligned.",
  );
}
