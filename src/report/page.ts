import type { ResultsHeader } from "../core/results.ts";
import { type Content, html, Markup } from "./html.ts";

const STYLE = new Markup(`
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 1120px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #d5dae1 }
h3 { font-size: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .75rem 0 }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #e4e8ed }
th { border-bottom-color: #8892a0; vertical-align: bottom } th:first-child, td:first-child { text-align: left }
figure { margin: 0 } figcaption, .note { color: #55606e; font-size: .87rem }
svg { max-width: 100%; height: auto; font: 11px system-ui, sans-serif }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: .8rem }
.figures { display: flex; flex-wrap: wrap; gap: .75rem; margin: .75rem 0 }
.warnings { background: #fff6e0; border-left: 4px solid #d98e00; padding: .5rem 1rem .5rem 2rem }
`);

export function table(columns: Content[], rows: Content[][]): Markup {
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  return html`<table><thead><tr>${columns.map((name) => html`<th>${name}</th>`)}</tr></thead><tbody>${body}</tbody></table>`;
}

export function figure(picture: Markup, caption: Content): Markup {
  return html`<figure>${picture}<figcaption>${caption}</figcaption></figure>`;
}

/** Side by side, wrapping. */
export function figures(items: Content[]): Markup {
  return html`<div class="figures">${items}</div>`;
}

/** A self-contained page: warnings first, then `body`, then the provenance. Its policy lets it run and fetch nothing. */
export function reportPage(title: string, results: ResultsHeader<unknown>, body: Content): string {
  const { warnings, provenance } = results;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style></head><body>
<h1>${title}</h1>
${warnings.length > 0 && html`<ul class="warnings">${warnings.map((warning) => html`<li>${warning}</li>`)}</ul>`}
${body}
<h2>Provenance</h2>
<details><summary>unspill ${provenance.version}: settings and input checksums</summary>
<pre>${JSON.stringify(provenance, null, 2)}</pre></details>
</body></html>
`.text;
}

export const isReportPage = (text: string): boolean => text.includes("<details><summary>unspill ");
