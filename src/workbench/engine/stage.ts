import type { Analysis } from "../analysis/analysis.ts";

export interface Stage<Value> {
  (analysis: Analysis): Promise<Value>;
  forget(): void;
}

/** `compute`, which runs again only when the analysis's key changes. Await each call before the next. */
export function stage<Value>(
  keyOf: (analysis: Analysis) => string,
  compute: (analysis: Analysis) => Promise<Value>,
  dispose?: (value: Value) => void,
): Stage<Value> {
  let last: { key: string; value: Value } | undefined;
  const forget = (): void => {
    if (last) dispose?.(last.value);
    last = undefined;
  };
  const get = async (analysis: Analysis): Promise<Value> => {
    const key = keyOf(analysis);
    if (last?.key === key) return last.value;
    forget();
    last = { key, value: await compute(analysis) };
    return last.value;
  };
  return Object.assign(get, { forget });
}
