// Memory over a run, and where loading goes.
import {scaleLinear} from "d3-scale";

import {figure, leftAxis} from "../chart";
import {ReportData} from "../data";
import {card, Child, html, note, svg} from "../dom";
import {duration, percent, quantity} from "../format";
import {plainBar, rankedLine} from "../ranked";
import {Selection} from "../selection";

const MOST_LINES = 6;

function memoryCourse(
  {memory_course: course, parts}: ReportData, selection: Selection): HTMLElement {
  const peak = course.reduce((most, {bytes}) => Math.max(most, bytes), 1);
  const plot = figure("Memory held during each step of a run", 150, (width) => {
    const unit = 1024 ** Math.floor(Math.log2(peak) / 10);
    const y = scaleLinear().domain([0, peak]).range([130, 8]);
    // Steps that would be under two pixels wide are shown by the one that holds most.
    const together = Math.ceil((2 * course.length) / (width - 64));
    const x = scaleLinear().domain([0, Math.ceil(course.length / together)]).range([64, width]);
    const bars = [];
    for (let first = 0; first < course.length; first += together) {
      const {row, bytes} =
        course.slice(first, first + together).reduce((a, b) => (b.bytes > a.bytes ? b : a));
      const {title, group} = row === null ? {title: "a step", group: "other"} : parts[row];
      const box =
        {x: x(first / together), width: x(1) - x(0), y: y(bytes), height: y(0) - y(bytes)};
      const attributes =
        {...box, class: `step ${group}`, "data-row": row, click: () => selection.toggle(row)};
      bars.push(
        svg("rect", attributes, svg("title", {}, `${quantity(bytes, "bytes")} during ${title}`)));
    }
    const ticks = scaleLinear().domain([0, peak / unit]).ticks(3).map((tick) => tick * unit);
    const caption =
      svg("text", {x: 32 + width / 2, y: 146, "text-anchor": "middle"}, "Steps, in their order");
    return [leftAxis(y, ticks, (tick) => quantity(tick, "bytes"), x.range()), ...bars, caption];
  });
  selection.marks(plot);
  return plot;
}

function memory(data: ReportData, selection: Selection): Child {
  const known = data.report.memory;
  if (known === null || data.memory_course.length === 0) return null;
  const {basis, peak_bytes, weight_bytes, peak_layer, at_peak} = known;
  const summary = note(
    `The peak is ${quantity(peak_bytes, "bytes")}, ${basis}`,
    peak_layer !== null && `, in '${peak_layer}'`,
    weight_bytes !== null && `, besides ${quantity(weight_bytes, "bytes")} of weights`, ".");
  const lines = at_peak.slice(0, MOST_LINES / 2).map(({name, bytes}) => rankedLine({
                                                       name,
                                                       title: name,
                                                       bar: plainBar(bytes, peak_bytes),
                                                       amount: quantity(bytes, "bytes"),
                                                       share: percent(bytes, peak_bytes)
                                                     }));
  return card(
    "memory", "Memory over a run", summary, memoryCourse(data, selection),
    lines.length > 0 && html("h3", {}, "Held at the peak"), lines);
}

function loading({report: {load}, footer}: ReportData): Child {
  if (load === null) return null;
  const phases = [...load.phases].sort((a, b) => b.total_ns - a.total_ns);
  const rest = phases.splice(MOST_LINES);
  if (rest.length > 0)
    phases.push(
      {name: `${rest.length} others`, total_ns: rest.reduce((ns, one) => ns + one.total_ns, 0)});
  const whole = load.total_ns ?? 0;
  const lines = phases.map(({name, total_ns}) => rankedLine({
                             name,
                             title: name,
                             bar: plainBar(total_ns, whole),
                             amount: duration(total_ns),
                             share: percent(total_ns, whole)
                           }));
  const first =
    footer.filter(([label]) => label === "First run").map(([, text]) => note(`First run: ${text}`));
  if (lines.length + first.length === 0) return null;
  return card(
    "loading", "Loading", load.total_ns !== null && note(`It took ${duration(load.total_ns)}.`),
    lines, first);
}

export function resources(data: ReportData, selection: Selection): Child {
  const cards = [memory(data, selection), loading(data)].filter(Boolean);
  return cards.length > 0 && html("div", {class: "overview"}, cards);
}
