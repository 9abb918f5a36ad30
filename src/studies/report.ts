import { formatNumber } from "../core/format-number.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeJson, encodeTsv } from "../formats/results-files.ts";
import { chart } from "../report/chart.ts";
import { html, type Markup } from "../report/html.ts";
import { figure, figures, reportPage, table } from "../report/page.ts";
import { AGREEMENT_LIMIT, type ComparedFinding, type Reproduction } from "./run-study.ts";
import type { Section } from "./study.ts";

const MOST_DECIMALS = 4;

/** Rounded to the second digit of its error. */
function withError(value: number, error?: number): string {
  if (!error && Number.isInteger(value)) return `${value}`;
  if (!error || !Number.isFinite(value)) return formatNumber(value);
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(error)), 0), MOST_DECIMALS);
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)}`;
}

/** A section's findings as text, with the numbered explanations that the rows refer to. */
export function findingsTable(findings: ComparedFinding[]): { columns: string[]; rows: string[][]; notes: string[] } {
  const notes = [...new Set(findings.flatMap(({ explanation }) => explanation ?? []))];
  const verdict = ({ differs, explanation }: ComparedFinding): string => {
    if (differs === undefined) return "";
    return differs ? `differs${explanation ? ` (${notes.indexOf(explanation) + 1})` : ""}` : "agrees";
  };
  const rows = findings.map((finding) => {
    const { quantity, published = "", publishedError, value, samplingError } = finding;
    const theirs = publishedError ? `${published} ± ${formatNumber(publishedError, 2)}` : `${published}`;
    return [quantity, theirs, withError(value, samplingError), verdict(finding)];
  });
  return { columns: ["Quantity", "Published", "unspill", "Comparison"], rows, notes };
}

const paragraphs = (texts: string[]): Markup[] => texts.map((text) => html`<p>${text}</p>`);

function sectionMarkup({ title, method, findings, charts = [] }: Section<ComparedFinding>): Markup {
  const { columns, rows, notes } = findingsTable(findings);
  return html`<h2>${title}</h2>${paragraphs(method)}${table(columns, rows)}
${notes.length > 0 && html`<ol>${notes.map((note) => html`<li>${note}</li>`)}</ol>`}
${figures(charts.map(({ series, axes, caption }) => figure(chart(series, axes), caption)))}`;
}

const COLUMNS = [
  "quantity",
  "published",
  "publishedError",
  "value",
  "samplingError",
  "differs",
  "explanation",
] as const;

/** What `reproduce` writes. */
export function reproductionFiles(results: Reproduction): OutputFiles {
  const { title, introduction, sections } = results;
  const rows = sections.flatMap((section) =>
    section.findings.map((finding) => {
      const cells = { ...finding, differs: finding.differs?.toString() };
      return [section.title, ...COLUMNS.map((column) => cells[column])];
    }),
  );
  const pictures = sections.flatMap(({ charts = [] }) =>
    charts.map(({ id, series, axes }) => [`figures/${id}.svg`, `${chart(series, axes).text}\n`]),
  );
  return {
    "results.json": encodeJson(results),
    "results.tsv": encodeTsv(["section", ...COLUMNS], rows),
    "report.html": reportPage(
      title,
      results,
      html`${paragraphs(introduction)}<p class="note">± is one standard error of sampling. Beside a published number it is
worked out from the paper's sample size and its spread, or ours where it gives none. Two numbers agree if they lie within ${AGREEMENT_LIMIT} standard errors
of their difference, so about one in twenty differs by chance.</p>${sections.map(sectionMarkup)}`,
    ),
    ...Object.fromEntries(pictures),
  };
}
