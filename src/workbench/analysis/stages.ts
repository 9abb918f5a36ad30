// What each stage of the work depends on. The page and the engine both redo a stage only when its key changes.
import type { Analysis, Use } from "./analysis.ts";
import { FIT_OPTIONS } from "./fields.ts";

function keyOf(analysis: Analysis, isUsed: (name: Use | string) => boolean, ...more: unknown[]): string {
  const files = analysis.inputs.filter(({ use }) => isUsed(use)).map(({ use, item }) => [use, item.paths[0]]);
  return JSON.stringify([files, Object.entries(analysis.options).filter(([name]) => isUsed(name)), more]);
}

const isOutlining = (name: string): boolean => name === "labels" || name === "assume-aligned";

export const STAGE_KEYS = {
  reconstruction: (analysis) =>
    keyOf(analysis, (name) => !isOutlining(name) && !FIT_OPTIONS.includes(name), analysis.builtInCamera),
  givenOutlines: (analysis) => keyOf(analysis, (name) => !FIT_OPTIONS.includes(name), analysis.builtInCamera),
  drawing: (analysis) => keyOf(analysis, (name) => !FIT_OPTIONS.includes(name), analysis.builtInCamera, analysis.edits),
  frames: (analysis) => keyOf(analysis, (name) => ["pet", "scan-start", "image-unit"].includes(name)),
  regions: (analysis) => keyOf(analysis, (name) => ["pet", "scan-start", "image-unit", "fwhm"].includes(name)),
  results: (analysis) =>
    keyOf(analysis, () => true, analysis.builtInCamera, analysis.edits, analysis.pastedBlood, analysis.pickedRegions),
} satisfies Record<string, (analysis: Analysis) => string>;
