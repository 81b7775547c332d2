// From A's time to B's, change by change.
import {scaleLinear} from "d3-scale";

import {bottomAxis, figure} from "../chart";
import {Comparison, WaterfallStep} from "../data";
import {button, card, Child, html, note} from "../dom";
import {duration, growth, instant} from "../format";
import {Selection} from "../selection";

// Where the scale lies in a line's plot, in percent. The axis needs room for its labels.
const LEFT = 4;
const RIGHT = 96;

// Wide enough for the intervals, unless those would leave no room for the changes.
function extent(steps: WaterfallStep[]): number[] {
  const ends = steps.flatMap((step) => [step.from_ns, step.to_ns]);
  const all = [...ends, ...steps.flatMap((step) => step.interval ?? [])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const reach = Math.max(high - low, 0.05 * high, 1);
  return [Math.max(Math.min(...all), low - reach), Math.min(Math.max(...all), high + reach) + 1];
}

export function waterfall({waterfall: steps, diff}: Comparison, selection: Selection): Child {
  if (steps.length === 0) return null;
  const [low, high] = extent(steps);
  const x = scaleLinear().domain([low, high]).range([LEFT, RIGHT]);
  const span = (kind: string, ends: number[]): HTMLElement => {
    const [from, to] = ends.map((end) => Math.min(Math.max(x(end), 0), 100)).sort((a, b) => a - b);
    return html("i", {class: kind, style: `left:${from}%;width:${to - from}%`});
  };
  const cells = (name: string, marks: Child, amount: string, verdict: string): Child =>
    [html("span", {class: "clipped", title: name}, html("bdi", {}, name)),
     html("span", {class: "plot"}, marks),
     html("span", {class: "number"}, amount),
     html("span", {class: "note minor"}, verdict),
  ];
  const total = (name: string, ns: number): HTMLElement =>
    html("div", {class: "fall sum"}, cells(name, span("total", [ns, ns]), duration(ns), ""));
  const lines = steps.map(({name, row, from_ns, to_ns, interval}) => {
    const verdict = row === null ? "" : diff.rows[row].verdict;
    const isSure = ["slower", "faster", "added", "removed"].includes(verdict);
    const kind = isSure ? (to_ns > from_ns ? "slower" : "faster") : "unsure";
    const marks = [span(kind, [from_ns, to_ns]), interval && span("whisker", interval)];
    const content = cells(name, marks, growth(to_ns - from_ns), verdict);
    if (row === null) return html("div", {class: "fall"}, content);
    return button(content, () => selection.toggle(row), {class: "fall", "data-row": row});
  });
  const axis = figure("Time of a run", 24, (width) => {
    const scale =
      scaleLinear().domain([low, high]).range([LEFT, RIGHT].map((at) => (at * width) / 100));
    return [bottomAxis(scale, scale.ticks(width / 120), instant, [0, 4])];
  });
  const section = card(
    "waterfall",
    "From A to B",
    note(
      "Whiskers are the intervals. A hollow bar is no proven change. The axis does not begin at zero."),
    total("A", steps[0].from_ns),
    lines,
    total("B", steps[steps.length - 1].to_ns),
    html("div", {class: "fall"}, html("span"), axis),
  );
  selection.marks(section);
  return section;
}
