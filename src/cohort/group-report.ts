import { deviation, group, median } from "d3-array";
import { formatNumber } from "../core/format-number.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { type Cell, encodeJson, encodeTsv } from "../formats/results-files.ts";
import { chart, PALETTE } from "../report/chart.ts";
import { type Content, html, type Markup } from "../report/html.ts";
import { figure, reportPage, table } from "../report/page.ts";
import { peerGroups, relativeLevels, type StudySummary } from "./doubts.ts";
import { type Group, type GroupEntry, type GroupResults, STATUSES } from "./group.ts";
import { CHECK_HEADINGS, type Checks } from "./summaries.ts";

const LESION_COLUMNS = {
  volumeMl: "Volume (mL)",
  concentration: "Concentration",
  standardError: "Standard error",
  unit: "Unit",
  activityMBq: "Activity (MBq)",
  imageMean: "Image mean",
};

const headingsOf = (records: object[]): string[] => [...new Set(records.flatMap(Object.keys))];
const checksOf = (studies: GroupEntry[]): (keyof Checks)[] =>
  headingsOf(studies.map(({ checks }) => checks)) as (keyof Checks)[];

/** Such as "1 failed, 11 ok". */
export function statusCounts({ studies }: GroupResults): string {
  const byStatus = group(studies, ({ status }) => status);
  return STATUSES.flatMap((status) => (byStatus.has(status) ? `${byStatus.get(status)?.length} ${status}` : [])).join(
    ", ",
  );
}

/** A row for each region or lesion, or one without values for a study that has none. */
function groupTable({ studies }: GroupResults): string {
  const keys = headingsOf(studies.map((study) => study.keys));
  const values = headingsOf(studies.flatMap(({ rows }) => rows));
  const checks = checksOf(studies);
  const rows = studies.flatMap((study) =>
    (study.rows.length > 0 ? study.rows : [{}]).map((row): Cell[] => [
      ...keys.map((key) => study.keys[key]),
      study.status,
      ...values.map((heading) => row[heading]),
      ...checks.map((check) => study.checks[check]),
      study.notes.join(" ").replace(/\s+/g, " ") || undefined,
    ]),
  );
  return encodeTsv([...keys, "status", ...values, ...checks, "notes"], rows);
}

function link({ name, report }: GroupEntry): Content {
  return report ? html`<a href="${report.split("/").map(encodeURIComponent).join("/")}">${name}</a>` : name;
}

function attention({ studies }: GroupResults): Content {
  const listed = studies.filter(({ status }) => status !== "ok");
  const item = (study: GroupEntry): Markup =>
    html`<li>${link(study)}: <b>${study.status}</b><ul>${study.notes.map((note) => html`<li>${note}</li>`)}</ul></li>`;
  return listed.length > 0 && html`<h2>Look at these first</h2><ol>${listed.map(item)}</ol>`;
}

function studyTable({ studies }: GroupResults): Markup {
  const checks = checksOf(studies);
  const rows = studies.map((study, row) => [
    html`${row + 1}. ${link(study)}`,
    study.status,
    ...checks.map((check) => study.checks[check]?.toFixed(1) ?? "–"),
  ]);
  return html`<h2>Studies</h2>${table(["Study", "Status", ...checks.map((check) => CHECK_HEADINGS[check])], rows)}`;
}

function lesionTable({ studies }: GroupResults): Markup {
  const text = (cell: Cell): string => (typeof cell === "string" ? cell : formatNumber(cell));
  const rows = studies.flatMap((study) =>
    study.rows.map((row) => [
      link(study),
      study.status,
      row.name,
      ...Object.keys(LESION_COLUMNS).map((key) => text(row[key])),
    ]),
  );
  return html`<h2>Lesions</h2>${table(["Study", "Status", "Lesion", ...Object.values(LESION_COLUMNS)], rows)}`;
}

function regionSection(peers: StudySummary[], { results, summaries }: Group): Content {
  const levels = relativeLevels(peers);
  if (levels.size === 0) return false;
  const placed = results.studies.flatMap((study, row) => {
    const level = levels.get(summaries.get(study) as StudySummary);
    return level === undefined ? [] : [{ status: study.status, number: row + 1, level }];
  });
  const series = [...group(placed, ({ status }) => status)].map(([status, points]) => ({
    name: status,
    x: points.map(({ number }) => number),
    y: points.map(({ level }) => level),
    mark: "points" as const,
    colour: PALETTE[status === "ok" ? 0 : 1],
  }));
  const values = peers.flatMap(({ outcomes }) => [...(outcomes ?? [])]);
  const rows = [...group(values, ([region]) => region)].map(([region, pairs]) => {
    const all = pairs.map(([, value]) => value);
    return [
      region,
      all.length,
      ...[median(all), deviation(all), Math.min(...all), Math.max(...all)].map((value) => formatNumber(value)),
    ];
  });
  const xRange: [number, number] = [0, Math.max(5, results.studies.length + 1)];
  const picture = chart(series, { xLabel: "Study number", yLabel: "Times the group's median", xRange, width: 720 });
  return html`<h2>${peers[0].tracer}: ${peers[0].outcomeLabel}</h2>
${figure(picture, "Each study's median over its regions. A wrong input function moves all regions together.")}
${table(["Region", "Studies", "Median", "SD", "Lowest", "Highest"], rows)}
<p class="note">Over every study with a result, doubtful ones included, and every session and run of a subject.</p>`;
}

/** Everything that the group level writes, by file name. */
export function groupFiles(gathered: Group): OutputFiles {
  const { results, summaries } = gathered;
  const isPet = results.provenance.settings.modality === "pet";
  const body = [
    html`<p>${statusCounts(results)}. results.tsv has every value.</p>`,
    attention(results),
    studyTable(results),
    isPet ? peerGroups([...summaries.values()]).map((peers) => regionSection(peers, gathered)) : lesionTable(results),
  ];
  return {
    "results.json": encodeJson(results),
    "results.tsv": groupTable(results),
    "report.html": reportPage(`${isPet ? "PET" : "SPECT"} cohort`, results, body),
  };
}
