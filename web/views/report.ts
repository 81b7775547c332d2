// One model's page, of the views that it has data for.
import {lineChart} from "../chart";
import {ReportData, typical, typicalWall} from "../data";
import {card, Child, facts, folded, html, note, plainTable, warnings} from "../dom";
import {count, duration, instant, percent, quantity} from "../format";
import {Selection, selectionBar} from "../selection";

import {graphView} from "./graph";
import {icicle} from "./icicle";
import {layerTable} from "./layers";
import {overview} from "./overview";
import {resources} from "./resources";
import {roofline} from "./roofline";
import {timelineView} from "./timeline";

function overTime({latencies, series, report}: ReportData): Child {
  const charts = series.map(
    (one) => lineChart({
      title: one.name,
      points: one,
      spellX: instant,
      spellY: (value) => quantity(value, one.unit),
      isLevel: one.is_level,
      isBinary: one.unit === "bytes",
    }),
  );
  if (latencies.x.length > 1) {
    const title = "Latency of each run";
    charts.unshift(lineChart({title, points: latencies, spellX: String, spellY: duration}));
  }
  for (const {by_context} of report.tokens.filter((one) => one.by_context.length > 1)) {
    const x = by_context.map(({from, to}) => (from + to + 1) / 2);
    const points = {x, y: by_context.map(({wall}) => wall.median_ns ?? 0)};
    const title = "Time of a token, by the tokens before it";
    charts.unshift(lineChart({title, points, spellX: String, spellY: duration}));
  }
  const scope = series.length > 0 && note("Memory and counters are of the whole recording.");
  return charts.length > 0 &&
    card("series", "Over time", scope, html("div", {class: "parts"}, charts));
}

function setUp({report, header, footer}: ReportData): HTMLElement {
  const scopes = report.scopes.map(
    ({name, calls, total_ns, self_ns}) =>
      [name,
       String(calls),
       duration(total_ns),
       duration(self_ns),
  ]);
  const removed = report.removed.map(({name, type, reason}) => [name, type, reason]);
  const properties = Object.entries(report.source.properties);
  return card(
    "setup",
    "About this profile",
    facts([...header, ...footer]),
    scopes.length > 0 &&
      folded(
        count(scopes.length, "scope"),
        () => plainTable(["Scope", "Calls", "Total", "Self"], scopes)),
    removed.length > 0 &&
      folded(
        `${count(removed.length, "layer")} that did not run`,
        () => plainTable(["Layer", "Type", "Reason"], removed),
        ),
    properties.length > 0 && folded("Machine and command", () => facts(properties)),
  );
}

export function reportView(data: ReportData, selection: Selection, pipeline: Child): Child {
  const {report} = data;
  const table = layerTable(data, selection);
  const describe = (position: number): Child => {
    const row = report.rows[position];
    const time = typical(report, row);
    return [
      html("b", {}, data.parts[position].title),
      ` ${duration(time)}, ${percent(time, typicalWall(report))}`
    ];
  };
  const summary = data.header.filter(([label]) => ["Runtime", "Inputs", "Runs"].includes(label));
  return [
    note(summary.map(([label, text]) => `${label}: ${text}`).join(" · ")),
    warnings(report.warnings),
    overview(data, selection),
    pipeline,
    graphView(data, selection),
    icicle(data, selection),
    timelineView(data, selection),
    report.rows.length > 0 && card("rows", `${data.by}s`, table.element),
    roofline(data, selection),
    resources(data, selection),
    overTime(data),
    setUp(data),
    selectionBar(selection, describe, () => table.openSelected()),
  ];
}
