// The first screen: where did the time go?
import {scaleLinear} from "d3-scale";

import {bottomAxis, figure} from "../chart";
import {divisor, Maybe, Report, ReportData, typical, typicalWall} from "../data";
import {button, card, Child, html, note, svg} from "../dom";
import {count, duration, instant, percent} from "../format";
import {Selection} from "../selection";

const TOP_ROWS = 8;
const TOP_FINDINGS = 2;

function histogram(data: ReportData): Child {
  const {low_ns, high_ns, counts, beyond} = data.histogram;
  if (counts.length === 0) return null;
  const plot = figure("How many runs took how long", 92, (width) => {
    const x = scaleLinear().domain([low_ns, high_ns]).range([22, width - 22]);
    const y = scaleLinear().domain([0, Math.max(...counts)]).range([0, 56]);
    const step = (high_ns - low_ns) / counts.length;
    const bars = counts.map((runs, i) => {
      const from = low_ns + i * step;
      const height = runs === 0 ? 0 : Math.max(y(runs), 1.5);
      const box = {x: x(from), width: x(from + step) - x(from) - 1, y: 72 - height, height};
      const title = svg("title", {}, `${count(runs, "run")} from ${duration(from)}`);
      return svg("rect", {...box, class: "layer"}, title);
    });
    const at = x(data.report.runs.wall.median_ns ?? 0);
    const median = [
      svg("line", {class: "marker", x1: at, x2: at, y1: 12, y2: 72}),
      svg("text", {x: at, y: 9, "text-anchor": "middle"}, "median"),
    ];
    return [bottomAxis(x, x.ticks(width / 110), instant, [72, 75]), ...bars, ...median];
  });
  return [plot, beyond > 0 && note(`And ${count(beyond, "slower run")}, off this scale.`)];
}

function latency(data: ReportData): HTMLElement {
  const {wall} = data.report.runs;
  const words = data.header.find(([label]) => label === "Latency");
  if (wall.median_ns === null) {
    const mean = wall.mean_ns !== null && html("p", {class: "large"}, duration(wall.mean_ns));
    return card("latency", "Latency", mean, note(words?.[1] ?? "unknown"));
  }
  const others: [string, Maybe<number>][] = [
    ["mean", wall.mean_ns],
    ["min", wall.min_ns],
    ["p90", wall.p90_ns],
    ["max", wall.max_ns],
  ];
  const runs = data.report.runs.count ?? 0;
  const what = html("small", {}, runs > 1 ? ` median of ${count(runs, "run")}` : " in one run");
  const rest = runs > 1 && note(others.map(([name, ns]) => `${name} ${duration(ns)}`).join(" · "));
  const large = html("p", {class: "large"}, duration(wall.median_ns), what);
  const busy = data.header.filter(([label]) => ["Preempted", "Typical"].includes(label))
                 .map(([label, text]) => note(html("b", {}, label), `: ${text}`));
  return card("latency", "Latency", large, rest, busy, histogram(data));
}

function accounting(report: Report): HTMLElement {
  const account = report.accounting;
  const all: [kind: string, name: string, ns: number][] = [
    ["layer", "Layers", account.layers_ns],
    ["inserted", "Inserted by the runtime", account.inserted_ns],
    ["unmapped", "Steps of no known layer", account.unmapped_ns],
    ["wait", "Waiting", account.wait_ns],
    ["run", "Outside steps", account.outside_steps_ns],
  ];
  const parts = all.filter(([, , ns]) => ns > 0);
  const line = (kind: string, name: string, ns: number, sign: string = ""): HTMLElement => html(
    "tr",
    {class: kind === "" ? "sum" : null},
    html("th", {scope: "row"}, html("i", {class: `swatch ${kind}`}), name),
    html("td", {class: "number"}, sign + duration(ns / divisor(report))),
    html("td", {class: "number"}, sign + percent(ns, account.wall_ns)),
  );
  const segments = parts.map(
    ([kind, name, ns]) =>
      html("i", {class: kind, title: name, style: `flex:${ns / account.wall_ns}`}),
  );
  const lines = [
    parts.map(([kind, name, ns]) => line(kind, name, ns)),
    account.overlap_ns > 0 && line("none", "Overlap of parallel steps", account.overlap_ns, "−"),
    line("", report.runs.count === null ? "Wall time" : "Wall time, mean", account.wall_ns),
    (account.preempted_ns ?? 0) > account.wall_ns / 100 &&
      line("none", "Of that, waiting for a processor", account.preempted_ns ?? 0),
    account.device_ns !== null && line("kernel", "Meanwhile, on devices", account.device_ns),
  ];
  const bar = html("div", {class: "stack", "aria-hidden": true}, segments);
  return card("accounting", "Where the time goes", bar, html("table", {class: "legend"}, lines));
}

function findings(data: ReportData, selection: Selection): Child {
  const items = data.report.findings.map(({message, remedy}, i) => {
    const row = data.finding_rows[i];
    const link =
      row !== null && button("Select its layer", () => selection.set(row), {class: "link"});
    return html("div", {class: "finding"}, html("p", {}, message), note(remedy, " ", link));
  });
  if (items.length === 0) return null;
  const rest = items.splice(TOP_FINDINGS);
  const more =
    rest.length > 0 && html("details", {}, html("summary", {}, `${rest.length} more`), rest);
  return card("findings", "Findings", items, more);
}

function topRows(data: ReportData, selection: Selection): Child {
  const {rows} = data.report;
  if (rows.length === 0) return null;
  const times = rows.map((row) => typical(data.report, row));
  const order = rows.map((_, i) => i).sort((a, b) => times[b] - times[a]);
  const lines = order.slice(0, TOP_ROWS).map((position) => {
    const {name, launch_only} = rows[position];
    const cells = [
      html("span", {class: "clipped"}, html("bdi", {}, name, launch_only && " (launch only)")),
      html("span", {class: "number"}, duration(times[position])),
      html("span", {class: "number"}, percent(times[position], typicalWall(data.report))),
    ];
    const style = `--bar:${(100 * times[position]) / times[order[0]]}%`;
    const attributes = {class: "ranked bar", "data-row": position, title: name, style};
    return button(cells, () => selection.toggle(position), attributes);
  });
  const section = card("top", `Top ${data.by.toLowerCase()}s`, lines);
  selection.marks(section);
  return section;
}

export function overview(data: ReportData, selection: Selection): HTMLElement {
  const hasTime = data.report.accounting.wall_ns > 0;
  const cards = [latency(data), hasTime && accounting(data.report), topRows(data, selection)];
  return html("div", {class: "overview"}, cards, findings(data, selection));
}
