import type { Analysis } from "../analysis/analysis.ts";

/** `compute`, which runs again only when the analysis's key changes. Await each call before the next. */
export function stage<Value>(
  keyOf: (analysis: Analysis) => string,
  compute: (analysis: Analysis) => Promise<Value>,
  dispose?: (value: Value) => void,
): (analysis: Analysis) => Promise<Value> {
  let last: { key: string; value: Value } | undefined;
  return async (analysis) => {
    const key = keyOf(analysis);
    if (last?.key === key) return last.value;
    if (last) dispose?.(last.value);
    last = undefined;
    last = { key, value: await compute(analysis) };
    return last.value;
  };
}
