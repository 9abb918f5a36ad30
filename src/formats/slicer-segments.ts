import { InputError } from "../core/errors.ts";
import type { NrrdImage } from "./nrrd.ts";
import { findRuns, type Segment } from "./segments.ts";

/** The segments of a 3D Slicer .seg.nrrd; none for a plain NRRD. A value that two layers share gets a new label. */
export function slicerSegments(fileName: string, { keyValues, layers }: NrrdImage): Segment[] {
  const indices = [...new Set([...keyValues.keys()].flatMap((key) => /^Segment(\d+)_(ID|Name)$/.exec(key)?.[1] ?? []))];
  // Before Slicer 4.11 every segment had a layer to itself, and the value 1.
  const stored = indices.map((index) => ({
    layer: Number(keyValues.get(`Segment${index}_Layer`) ?? (layers.length > 1 ? index : 0)),
    value: Number(keyValues.get(`Segment${index}_LabelValue`) ?? 1),
    name: keyValues.get(`Segment${index}_Name`),
  }));
  if (stored.some(({ layer }) => !layers[layer]))
    throw new InputError(`${fileName} has a segment in a layer that it lacks.`);
  let highest = stored.reduce((most, { value }) => Math.max(most, value), 0);
  const taken = new Set<number>();
  const runsByLayer = layers.map(() => new Map<number, number[]>());
  const segments = stored.map(({ layer, value, name }): Segment => {
    const segment = { label: taken.has(value) ? ++highest : value, name, runs: [] };
    taken.add(value);
    runsByLayer[layer].set(value, segment.runs);
    return segment;
  });
  if (segments.length > 0)
    for (const [layer, values] of layers.entries()) findRuns(values, 0, (value) => runsByLayer[layer].get(value));
  return segments;
}
