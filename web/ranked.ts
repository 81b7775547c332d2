// A line of a ranking: a name, a bar, an amount and a share.
import {button, Child, html} from "./dom";

export interface Ranked {
  name: Child;
  title: string;
  bar: Child;
  amount: string;
  share: string;
  indent?: number;
}

export function plainBar(part: number, whole: number, colour: string = "neutral"): HTMLElement {
  const style = `width:${(100 * part) / Math.max(whole, 1)}%`;
  return html("span", {class: "mix", "aria-hidden": true}, html("i", {class: colour, style}));
}

export function rankedLine(
  line: Ranked, choose?: () => void, more: Record<string, number|boolean|null> = {}): HTMLElement {
  const cells = [
    html(
      "span", {class: "clipped", style: `margin-left:${14 * (line.indent ?? 0)}px`},
      html("bdi", {}, line.name)),
    line.bar,
    html("span", {class: "number"}, line.amount),
    html("span", {class: "number"}, line.share),
  ];
  const attributes = {class: "ranked", title: line.title, ...more};
  return choose ? button(cells, choose, attributes) : html("div", attributes, cells);
}
