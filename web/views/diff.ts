// The page of a comparison.
import {Comparison, DiffRow, LayerName} from "../data";
import {card, Child, facts, html, note, warnings} from "../dom";
import {change, duration, growth, interval} from "../format";
import {Selection, selectionBar} from "../selection";
import {Column, Table} from "../table";

import {diffTree} from "./diff_tree";
import {waterfall} from "./waterfall";

function columns({growth_ns}: Comparison): Column<DiffRow>[] {
  return [
    {title: "Layer", text: (row) => row.name, isName: true},
    {title: "Type", text: (row) => row.type ?? "", isMinor: true},
    {title: "A", text: (row) => duration(row.a_ns), number: (row) => row.a_ns, isMinor: true},
    {title: "B", text: (row) => duration(row.b_ns), number: (row) => row.b_ns, isMinor: true},
    {title: "By", text: (_, i) => growth(growth_ns[i]), number: (_, i) => growth_ns[i]},
    {title: "Change", text: (row) => change(row.ratio), number: (row) => row.ratio, isMinor: true},
    {
      title: "Interval",
      text: (row) => interval(row.interval),
      number: (row) => row.interval?.[0] ?? null,
      isMinor: true,
    },
    {title: "Verdict", text: (row) => row.verdict},
  ];
}

function detail(row: DiffRow): Child {
  const names = (layers: LayerName[]): string =>
    layers.map(({name, type, index}) => `${name || `#${index}`} (${type})`).join(", ");
  return facts([
    ["In A", row.a_rows.length > 0 ? `${duration(row.a_ns)} ${names(row.layers)}` : ""],
    ["In B", row.b_rows.length > 0 ? `${duration(row.b_ns)} ${names(row.b_layers)}` : ""],
    ["Interval", interval(row.interval)],
  ]);
}

export function diffView(comparison: Comparison, selection: Selection): Child {
  const {diff, header, footer, growth_ns} = comparison;
  const searched = (row: DiffRow):
    string => [row.verdict, ...[row, ...row.layers].map(({name, type}) => `${name} ${type ?? ""}`)]
                .join(" ");
  const table =
    new Table({rows: diff.rows, columns: columns(comparison), searched, detail}, selection);
  const {a_ns, b_ns, ratio} = diff.wall;
  const range = diff.wall.interval && ` (${interval(diff.wall.interval)})`;
  const verdict = card(
    "verdict",
    "Verdict",
    html("p", {class: "large"}, diff.verdict, html("small", {}, " ", change(ratio), range)),
    note(`${duration(a_ns) || "unknown"} to ${duration(b_ns) || "unknown"}`),
  );
  const describe =
    (row: number): Child => [html("b", {}, diff.rows[row].name), " ", growth(growth_ns[row])];
  return [
    warnings(diff.warnings),
    html(
      "div", {class: "overview"}, verdict,
      card("setup", "Set-up", facts([...header.slice(1), ...footer]))),
    waterfall(comparison, selection),
    diffTree(comparison, selection),
    diff.rows.length > 0 && card("rows", "Layers", table.element),
    selectionBar(selection, describe, () => table.openSelected()),
  ];
}
