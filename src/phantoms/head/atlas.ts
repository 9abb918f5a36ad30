import { translateGrid, type Volume } from "../../core/grid.ts";
import { HALF_ATLAS_GRID, LAST_PAIRED_LABEL } from "./structures.ts";

/** The head's labels in MNI space, as LPS. The data load on the first call. */
export async function loadHeadAtlas(): Promise<Volume<Uint8Array>> {
  const { HALF_ATLAS_GZIP_BASE64 } = await import("./atlas-data.ts");
  const compressed = new Blob([Uint8Array.from(atob(HALF_ATLAS_GZIP_BASE64), (letter) => letter.charCodeAt(0))]);
  const stream = compressed.stream().pipeThrough(new DecompressionStream("gzip"));
  const left = new Uint8Array(await new Response(stream).arrayBuffer());
  const [half, rows, slices] = HALF_ATLAS_GRID.shape;
  const data = new Uint8Array(2 * left.length);
  for (let row = 0; row < rows * slices; row++) {
    for (let x = 0; x < half; x++) {
      const label = left[row * half + x];
      data[(2 * row + 1) * half + x] = label;
      data[(2 * row + 1) * half - 1 - x] = label > 0 && label < LAST_PAIRED_LABEL ? label + 1 : label;
    }
  }
  const { affine } = translateGrid(HALF_ATLAS_GRID, [-half * HALF_ATLAS_GRID.affine[0][0], 0, 0]);
  return { shape: [2 * half, rows, slices], affine, data };
}
