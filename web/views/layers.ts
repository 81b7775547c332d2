// The table of rows, and what a row opens to.
import {lineChart} from "../chart";
import {divisor, Layer, Maybe, Report, ReportData, Row, Tensor, typical, typicalWall, Words} from "../data";
import {Child, facts, html, note, plainTable} from "../dom";
import {duration, percent, quantity, rate, shape} from "../format";
import {swatch} from "../groups";
import {Selection} from "../selection";
import {Column, Table} from "../table";

// A row of a type or a module can have thousands.
const MOST_LISTED = 50;

function mainLayer(row: Row): Layer|undefined {
  return row.kind === "layer" ? row.layers[0] : undefined;
}

function place(layer: Layer|undefined): string {
  if (layer === undefined) return "";
  return layer.subgraph === 0 ? String(layer.index) : `${layer.subgraph}:${layer.index}`;
}

function typeWithMembers(row: Row): string {
  const members = row.kind === "layer" ? row.layers.slice(1).map((layer) => layer.type) : [];
  const fused = [...new Set(members)].filter(Boolean).map((type) => ` +${type}`);
  return row.type === row.name ? "" : (row.type ?? "") + fused.join("");
}

function notes(row: Row): string {
  const words = [row.kind !== "layer" && row.kind, row.link === "inferred" && row.link];
  return [...words, row.launch_only && "launch only"].filter(Boolean).join(", ");
}

function timeTitle({runs, rows}: Report): string {
  if (runs.count === null) return "Total";
  return runs.wall.median_ns === null || rows[0]?.typical_ns === null ? "Mean" : "Typical";
}

function columns({report, by, parts}: ReportData): Column<Row>[] {
  const runs = divisor(report);
  const longest = report.rows.reduce((most, row) => Math.max(most, typical(report, row)), 1);
  const numeric = (
    title: string,
    number: (row: Row) => Maybe<number>,
    spell: (value: number) => string,
    ): Column<Row> => {
    const text = (row: Row): string => {
      const value = number(row);
      return value === null ? "" : spell(value);
    };
    return {title, number, text, isMinor: true};
  };
  const time = (title: string, total: (row: Row) => Maybe<number>): Column<Row> =>
    numeric(title, total, (ns) => duration(ns / runs));
  const spread = ({per_run: {stddev_ns, mean_ns}}: Row): Maybe<number> =>
    stddev_ns !== null && mean_ns ? stddev_ns / mean_ns : null;
  const index = (row: Row): Maybe<number> => {
    const layer = mainLayer(row);
    return layer ? layer.subgraph * 2 ** 32 + layer.index : null;
  };
  const isMixed = new Set(report.rows.map((row) => row.backend).filter(Boolean)).size > 1;
  const hasDevice = report.accounting.device_ns !== null;
  return [
    {title: "#", text: (row) => place(mainLayer(row)), number: index, isMinor: true},
    {title: by, text: (_, i) => parts[i].title, mark: (i) => swatch(parts[i].group), isName: true},
    {title: "Type", text: typeWithMembers, isMinor: true},
    {title: "Output", text: (row) => shape(mainLayer(row)?.outputs[0]), isMinor: true},
    {title: "Backend", text: (row) => isMixed ? row.backend ?? "" : "", isMinor: true},
    {title: "Note", text: notes, isMinor: true},
    numeric("GFLOP/s", (row) => row.flops_per_second || null, (value) => rate(value, 1e9)),
    numeric("GB/s", (row) => row.bytes_per_second || null, (value) => rate(value, 1e9)),
    {title: "Bound", text: (row) => row.bound ?? "", isMinor: true},
    numeric("Headroom", (row) => row.headroom_ns, duration),
    time("Wait", (row) => row.wait_ns || null),
    time("Host", (row) => (hasDevice ? row.host_ns : null)),
    time("Device", (row) => row.device_ns),
    numeric("Median", (row) => row.per_run.median_ns, duration),
    {...numeric(timeTitle(report), (row) => typical(report, row), duration), isMinor: false},
    numeric("Spread", spread, (value) => `±${percent(value, 1)}`),
    {
      title: "Share",
      text: (row) => percent(typical(report, row), typicalWall(report)),
      number: (row) => typical(report, row),
      bar: (row) => typical(report, row) / longest,
    },
  ];
}

function listed<T>(
  title: string, items: T[], heads: string[], cells: (item: T) => string[]): Child {
  if (items.length === 0) return null;
  const more = items.length > MOST_LISTED && note(`And ${items.length - MOST_LISTED} more.`);
  const table = plainTable(heads, items.slice(0, MOST_LISTED).map(cells));
  return html("div", {class: "wide"}, html("h3", {}, title), table, more);
}

function tensors(all: Tensor[]): string {
  const known = all.filter((tensor) => tensor.dtype !== null || tensor.shape !== null);
  return known.map((one) => `${one.dtype ?? "?"}[${one.shape ? shape(one) : "?"}]`).join("\n");
}

function attributes(layer: Layer): string {
  const entries = Object.entries(layer.attributes);
  return entries.map(([name, value]) => `${name} = ${JSON.stringify(value) ?? ""}`).join("\n");
}

function amounts({report}: ReportData, row: Row): Words {
  const runs = divisor(report);
  const time = (total: Maybe<number>): string => (total ? duration(total / runs) : "");
  const counters: Words = report.counters.filter(({key}) => typeof row.counters[key] === "number")
                            .map(
                              ({key, unit, absolute}) =>
                                [key,
                                 quantity(Number(row.counters[key]) / (absolute ? 1 : runs), unit),
  ]);
  return [
    ["Backend", row.backend ?? ""],
    ["Link", row.link ?? ""],
    ["Calls", quantity(row.calls / runs)],
    ["Typical", duration(row.typical_ns)],
    ["Median", duration(row.per_run.median_ns)],
    ["p90", duration(row.per_run.p90_ns)],
    ["Host", time(row.host_ns)],
    ["Device", time(row.device_ns)],
    ["Waiting", time(row.wait_ns)],
    ["Workers", time(row.workers_ns)],
    ["Imbalance", row.imbalance === null ? "" : `${row.imbalance.toFixed(2)}×`],
    ["Work", quantity(row.flops, "FLOP")],
    ["Moved", quantity(row.bytes, "bytes")],
    ["Weights read", quantity(row.weight_bytes_per_second || null, "B/s")],
    ["Parameters", quantity(row.parameters || null)],
    ["Allocated", row.allocated_bytes ? quantity(row.allocated_bytes / runs, "bytes") : ""],
    ...counters,
  ];
}

function detail(data: ReportData, row: Row, position: number): HTMLElement {
  const {by_run, kernels} = data.parts[position];
  const explanation = data.explanations[position];
  const runs = divisor(data.report);
  const chart = {title: "Time in each run", points: by_run, spellX: String, spellY: duration};
  const title = data.report.runs.count === null ? "In all" : "In a run";
  return html(
    "div",
    {class: "parts"},
    explanation !== undefined &&
      html("div", {class: "wide"}, html("h3", {}, "Explained"), facts(explanation.slice(2))),
    html("div", {}, html("h3", {}, title), facts(amounts(data, row))),
    by_run.x.length > 1 && lineChart(chart),
    listed(
      "Layers", row.layers, ["#", "Name", "Type", "Inputs", "Outputs", "Attributes"],
      (one) =>
        [place(one),
         one.name,
         one.type,
         tensors(one.inputs),
         tensors(one.outputs),
         attributes(one),
  ]),
    listed("Steps", row.steps, ["Name", "Type"], (step) => [step.name, step.type ?? ""]),
    listed(
      "Kernels", kernels, ["Name", "On", "Size", "Calls", "Time"],
      (kernel) =>
        [kernel.name,
         kernel.backend,
         kernel.size,
         quantity(kernel.calls / runs),
         duration(kernel.typical_ns),
  ]),
  );
}

export function layerTable(data: ReportData, selection: Selection): Table<Row> {
  const searched =
    (row: Row, position: number): string => [row, ...row.layers, ...row.steps]
                                              .map(({name, type}) => `${name} ${type ?? ""}`)
                                              .concat(data.parts[position].title)
                                              .join(" ");
  const content = {rows: data.report.rows, columns: columns(data), searched};
  return new Table({...content, detail: (row, i) => detail(data, row, i)}, selection);
}
