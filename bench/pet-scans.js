import { sampleNearest } from "../dist/core/resample.js";

/** The scan on another grid, with its last frames cut in two to make up `frameCount`. */
export function resampledScan(scan, grid, frameCount) {
  const parts = scan.frameStartSeconds.map((_, frame, { length }) => (frame < 2 * length - frameCount ? [0] : [0, 1]));
  const durations = scan.frameDurationSeconds.map((seconds, frame) => seconds / parts[frame].length);
  return {
    ...scan,
    ...grid,
    frameStartSeconds: parts.flatMap((own, frame) =>
      own.map((part) => scan.frameStartSeconds[frame] + part * durations[frame]),
    ),
    frameDurationSeconds: parts.flatMap((own, frame) => own.map(() => durations[frame])),
    async *frames() {
      let frame = 0;
      for await (const data of scan.frames()) {
        const values = sampleNearest({ ...scan, data }, grid).data;
        yield* parts[frame++].map(() => values);
      }
    },
  };
}
