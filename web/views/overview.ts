// The first screen: how long, where, and what to do.
import {Maybe, ReportData, TreeEntry, typical, typicalWall} from "../data";
import {button, card, Child, folded, html, note} from "../dom";
import {count, duration, percent} from "../format";
import {addTo, GROUPS, inOrder, Mix, mixBar, swatch} from "../groups";
import {plainBar, rankedLine} from "../ranked";
import {Selection} from "../selection";

import {latency} from "./latency";

const TOP_ROWS = 8;
const TOP_FINDINGS = 2;

function mainTypeIn(tree: TreeEntry[], group: string, whole: number): Child {
  const types: Mix = new Map();
  for (const {leaf} of tree)
    if (leaf?.group === group) addTo(types, leaf.type, leaf.ns);
  const main = [...types].find(([type, ns]) => type !== "" && ns > whole / 2);
  return main !== undefined && `, mostly ${main[0]}`;
}

function byKind({tree, report, footer}: ReportData): Child {
  const mix: Mix = new Map();
  for (const {leaf} of tree)
    if (leaf) addTo(mix, leaf.group, leaf.ns);
  const groups = inOrder(mix).sort(([, a], [, b]) => b - a);
  const lines = groups.map(
    ([group, ns]) => rankedLine({
      name: [swatch(group), GROUPS[group], group === "other" && mainTypeIn(tree, group, ns)],
      title: GROUPS[group],
      bar: plainBar(ns, groups[0][1], group),
      amount: duration(ns),
      share: percent(ns, typicalWall(report)),
    }));
  const account = footer.filter(([label]) => ["Wall time", "Device"].includes(label))
                    .map(([label, text]) => note(`${label}: ${text}`));
  return lines.length + account.length > 0 &&
    card("kinds", "Where, by kind of operator", lines, account);
}

interface Costly {
  name: string;
  row: Maybe<number>;
  ns: number;
  mix: Mix;
}

// A module's layers in all its blocks together. Its row is the costliest of theirs.
function pooledBlocks({tree, parts}: ReportData): Costly[] {
  const pools = new Map < string, Costly & {
    blocks: Set<string>;
    most: number
  }
  > ();
  for (const {name: own, leaf} of tree) {
    if (!leaf) continue;
    const name = leaf.pattern ?? (leaf.row === null ? own : parts[leaf.row].title);
    const pool =
      pools.get(name) ?? {name, row: null, ns: 0, mix: new Map(), blocks: new Set(), most: -1};
    pools.set(name, pool);
    addTo(pool.mix, leaf.group, leaf.ns);
    pool.ns += leaf.ns;
    pool.blocks.add(leaf.block ?? "");
    if (leaf.ns > pool.most) [pool.most, pool.row] = [leaf.ns, leaf.row];
  }
  return [...pools.values()].map(
    (pool) => ({...pool, name: pool.name + (pool.blocks.size > 1 ? ` ×${pool.blocks.size}` : "")}));
}

function singleRows({report, parts}: ReportData): Costly[] {
  return report.rows.map((one, row) => {
    const ns = typical(report, one);
    return {
      name: parts[row].title + (one.launch_only ? " (launch only)" : ""),
      row,
      ns,
      mix: new Map([[parts[row].group, ns]])
    };
  });
}

function costliest(data: ReportData, selection: Selection): Child {
  const pools = data.repeats_blocks && data.by === "Layer";
  const top =
    (pools ? pooledBlocks(data) : singleRows(data)).sort((a, b) => b.ns - a.ns).slice(0, TOP_ROWS);
  if (top.length === 0) return null;
  const lines = top.map(
    ({name, row, ns, mix}) => rankedLine(
      {
        name,
        title: name,
        bar: mixBar(mix, top[0].ns),
        amount: duration(ns),
        share: percent(ns, typicalWall(data.report))
      },
      () => selection.toggle(row), {"data-row": row}));
  const section = card(
    "top", pools ? "Where, with repeated blocks pooled" : `Where, by ${data.by.toLowerCase()}`,
    lines);
  selection.marks(section);
  return section;
}

function link(row: Maybe<number>, selection: Selection): Child {
  const show = (): void => {
    selection.set(row);
    document.getElementById("graph")?.scrollIntoView();
  };
  return row !== null && button("Show its layer", show, {class: "link"});
}

// Without a finding, the layer that is furthest below the roofline is where to look, or else the
// costliest.
function whereToLook({report, parts}: ReportData, selection: Selection): Child {
  const most = (amounts: number[]): number =>
    amounts.reduce((best, ns, i) => (ns > amounts[best] ? i : best), 0);
  const headroom = report.rows.map((row) => row.headroom_ns ?? 0);
  const hasRoom = headroom[most(headroom)] > 0.02 * typicalWall(report);
  const row = most(hasRoom ? headroom : report.rows.map((one) => typical(report, one)));
  const hint = hasRoom ?
    `At the roofline peak, '${parts[row].title}' would gain most: ${duration(headroom[row])}. ` :
    `Start with '${parts[row].title}', which takes longest. `;
  return [
    html("p", {}, "None of the faults that opline knows was found."),
    note(hint, link(row, selection))
  ];
}

function advice(data: ReportData, selection: Selection): Child {
  if (data.report.rows.length === 0) return null;
  const items = data.report.findings.map(({message, remedy, gain_ns}, i) => {
    const gain = gain_ns !== null && html("b", {}, `Could gain about ${duration(gain_ns)}. `);
    return html(
      "div", {class: "finding"}, html("p", {}, gain, message),
      note(remedy, " ", link(data.finding_rows[i], selection)));
  });
  const rest = items.splice(TOP_FINDINGS);
  const slow = data.footer.filter(([label]) => label === "Slow run").map(([, text]) => note(text));
  return card(
    "findings", "What to do", items.length > 0 ? items : whereToLook(data, selection),
    rest.length > 0 && folded(count(rest.length, "more finding"), () => rest),
    slow.length > 0 && folded("Why the slowest runs were slow", () => slow));
}

export function overview(data: ReportData, selection: Selection): HTMLElement {
  return html(
    "div", {class: "overview"}, latency(data), advice(data, selection), byKind(data),
    costliest(data, selection));
}
