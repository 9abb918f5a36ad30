import { bisectRight } from "d3-array";

/** Samples joined by straight lines. Times strictly increase. */
export interface Curve {
  timesSeconds: number[];
  values: number[];
}

/** Linear between samples, and flat before the first and after the last. */
export function interpolate({ timesSeconds, values }: Curve, seconds: number): number {
  const next = bisectRight(timesSeconds, seconds);
  if (next === 0) return values[0];
  if (next === values.length) return values[next - 1];
  const fraction = (seconds - timesSeconds[next - 1]) / (timesSeconds[next] - timesSeconds[next - 1]);
  return values[next - 1] + fraction * (values[next] - values[next - 1]);
}

export function mapCurve({ timesSeconds, values }: Curve, change: (value: number, seconds: number) => number): Curve {
  return { timesSeconds, values: values.map((value, sample) => change(value, timesSeconds[sample])) };
}
