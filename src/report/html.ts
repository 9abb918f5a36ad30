import { escape as escapeHtml } from "html-escaper";

/** Text that is already safe to place in a page. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | undefined | false | Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join("");
  return content === undefined || content === false ? "" : escapeHtml(String(content));
}

/** A template whose values are escaped unless they are themselves markup, so a user's text always stays text. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(String.raw({ raw: literals }, ...values.map(render)));
}
