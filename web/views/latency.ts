// How long a run takes.
import {scaleLinear} from "d3-scale";

import {bottomAxis, figure} from "../chart";
import {Maybe, ReportData} from "../data";
import {card, Child, html, note, svg} from "../dom";
import {count, duration, instant} from "../format";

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
      return svg("rect", {...box, class: "neutral"}, title);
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

export function latency(data: ReportData): HTMLElement {
  const {wall} = data.report.runs;
  const words = data.header.find(([label]) => label === "Latency");
  if (wall.median_ns === null) {
    const mean = wall.mean_ns !== null && html("p", {class: "large"}, duration(wall.mean_ns));
    return card("latency", "How long", mean, note(words?.[1] ?? "unknown"));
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
  const tokens = data.header.filter(([label]) => ["Tokens", "Rate"].includes(label))
                   .map(([, text]) => html("p", {}, text));
  return card("latency", "How long", large, rest, tokens, busy, histogram(data));
}
