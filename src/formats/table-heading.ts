import { becquerelsPerMlPer, secondsPer } from "../core/units.ts";

export interface Column {
  index: number;
  /** The header's cell as it stands. */
  heading: string;
  /** The heading without its unit. */
  name: string;
  /** The name's letters and digits in lower case: "Whole blood (kBq/mL)" gives "wholeblood". */
  key: string;
  /** What the heading has in brackets or ends with, or what the row below it has. */
  unit?: string;
}

const LONGEST_HEADING = 200;

export function isKnownUnit(text: string): boolean {
  return text === "%" || (secondsPer(text) ?? becquerelsPerMlPer(text)) !== undefined;
}

function splitUnit(heading: string): { name: string; unit?: string } {
  const bracketed = /^(.*?)[\s_]*[([]([^()[\]]*)[)\]]$/.exec(heading);
  if (bracketed) return { name: bracketed[1], unit: bracketed[2].trim() };
  for (const { 0: separator, index } of heading.matchAll(/[\s_,/]+(in\s+)?/g)) {
    const unit = heading.slice(index + separator.length);
    if (isKnownUnit(unit)) return { name: heading.slice(0, index), unit };
  }
  return { name: heading };
}

export const keyOf = (name: string): string => name.toLowerCase().replace(/[^\p{L}\d]/gu, "");

export function parseHeading(heading: string, index: number): Column {
  const { name, unit } = splitUnit(heading.slice(0, LONGEST_HEADING).normalize("NFKC"));
  return { index, heading, name, key: keyOf(name), unit };
}
