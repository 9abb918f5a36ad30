export const VERSION: string = "0.1.0";
export const FORMAT_VERSION: number = 1;

/** What it takes to repeat a result. */
export interface Provenance<Settings> {
  version: string;
  /** By the part that each file played, never by its path, which often holds a patient's name. */
  inputs: { role: string; sha256: string }[];
  settings: Settings;
}

/** The fields that every results.json has. */
export interface ResultsHeader<Settings> {
  formatVersion: number;
  provenance: Provenance<Settings>;
  warnings: string[];
}

/** The caller that opened the files fills in `provenance.inputs`. */
export function resultsHeader<Settings>(settings: Settings, warnings: string[]): ResultsHeader<Settings> {
  return { formatVersion: FORMAT_VERSION, provenance: { version: VERSION, inputs: [], settings }, warnings };
}
