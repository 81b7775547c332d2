// What lies above one model's page: the program's models and phases, and its tree of scopes.
import {ReportData} from "../data";
import {button, card, Child, html, note} from "../dom";
import {count, duration, percent} from "../format";
import {addTo, Mix, mixBar} from "../groups";
import {plainBar, rankedLine} from "../ranked";

export function titleOf({title, phase}: ReportData): string {
  return [title || "Profile", phase].filter(Boolean).join(", ");
}

export function chooser(
  reports: ReportData[], shown: ReportData, show: (data: ReportData) => void): Child {
  if (reports.length < 2) return null;
  const tabs = reports.map((data) => {
    const {runs, accounting} = data.report;
    const mix: Mix = new Map();
    for (const {leaf} of data.tree)
      if (leaf) addTo(mix, leaf.group, leaf.ns);
    const each = runs.count === null ?
      "" :
      `${count(runs.count, "run")} of ${duration(runs.wall.median_ns ?? runs.wall.mean_ns)}, `;
    const content = [
      html("b", {}, titleOf(data)),
      html("span", {class: "note"}, `${each}${duration(accounting.wall_ns)} in all`),
      mixBar(mix, [...mix.values()].reduce((a, b) => a + b, 0)),
    ];
    return button(content, () => show(data), {"aria-pressed": data === shown});
  });
  return html("nav", {class: "tabs", "aria-label": "Model and phase"}, tabs);
}

// Only the first report has it.
export function pipeline([{report}]: ReportData[]): Child {
  if (report.pipeline === null) return null;
  const {rows, total_ns: whole} = report.pipeline;
  const lines = rows.map(({kind, name, depth, calls, total_ns}) => rankedLine({
                           name: [name, calls > 1 && ` ×${calls}`],
                           title: name,
                           bar: plainBar(total_ns, whole, kind === "runs" ? "neutral" : "scope"),
                           amount: duration(total_ns),
                           share: percent(total_ns, whole),
                           indent: depth,
                         }));
  return card(
    "pipeline", "Pipeline",
    note(`All models and scopes, in ${duration(whole)} with their warm-up.`), lines);
}
