// What src/exporters/html writes. `Report` and `Diff` are the public schemas, as far as we read
// them.

export type Maybe<T> = T|null;
export type Words = [label: string, text: string][];

export interface Stats {
  mean_ns: Maybe<number>;
  median_ns: Maybe<number>;
  min_ns: Maybe<number>;
  max_ns: Maybe<number>;
  stddev_ns: Maybe<number>;
  p90_ns: Maybe<number>;
  p99_ns: Maybe<number>;
}

export interface Tensor {
  name: string;
  dtype: Maybe<string>;
  shape: Maybe<Maybe<number>[]>;
}

export interface LayerName {
  subgraph: number;
  index: number;
  name: string;
  type: string;
}

export interface Layer extends LayerName {
  attributes: Record<string, unknown>;
  inputs: Tensor[];
  outputs: Tensor[];
}

export interface Row {
  name: string;
  type: Maybe<string>;
  backend: Maybe<string>;
  kind: Maybe<string>;
  link: Maybe<string>;
  launch_only: boolean;
  layers: Layer[];
  steps: {name: string; type: Maybe<string>}[];
  calls: number;
  total_ns: number;
  typical_ns: Maybe<number>;
  host_ns: number;
  wait_ns: number;
  device_ns: Maybe<number>;
  workers_ns: Maybe<number>;
  imbalance: Maybe<number>;
  allocated_bytes: Maybe<number>;
  per_run: Stats;
  counters: Record<string, Maybe<number>>;
  flops: Maybe<number>;
  bytes: Maybe<number>;
  parameters: Maybe<number>;
  flops_per_second: Maybe<number>;
  bytes_per_second: Maybe<number>;
  weight_bytes_per_second: Maybe<number>;
  intensity: Maybe<number>;
  bound: Maybe<string>;
  headroom_ns: Maybe<number>;
}

export interface Accounting {
  wall_ns: number;
  layers_ns: number;
  inserted_ns: number;
  unmapped_ns: number;
  wait_ns: number;
  outside_steps_ns: number;
  overlap_ns: number;
  device_ns: Maybe<number>;
  preempted_ns: Maybe<number>;
}

export interface Roof {
  flops_per_second: number;
  int8_ops_per_second: Maybe<number>;
  bandwidth: {level: string; bytes_per_second: number}[];
}

export interface Pipeline {
  total_ns: number;
  rows: {kind: string; name: string; depth: number; calls: number; total_ns: number}[];
}

export interface Memory {
  basis: string;
  peak_bytes: number;
  weight_bytes: Maybe<number>;
  peak_layer: Maybe<string>;
  at_peak: {name: string; bytes: number}[];
}

export interface Load {
  total_ns: Maybe<number>;
  first_run_ns: Maybe<number>;
  phases: {name: string; total_ns: number}[];
}

export interface Report {
  source: {properties: Record<string, string>};
  runs: {count: Maybe<number>; wall: Stats; typical_ns: Maybe<number>};
  tokens: {by_context: {from: number; to: number; wall: Stats}[]}[];
  accounting: Accounting;
  rows: Row[];
  removed: (LayerName&{reason: string})[];
  scopes: {name: string; calls: number; total_ns: number; self_ns: number}[];
  counters: {key: string; unit: string; absolute: boolean}[];
  roof: Maybe<Roof>;
  findings: {message: string; remedy: string; gain_ns: Maybe<number>}[];
  pipeline: Maybe<Pipeline>;
  memory: Maybe<Memory>;
  load: Maybe<Load>;
  warnings: string[];
}

export interface Points {
  x: number[];
  y: number[];
}

export interface Series extends Points {
  name: string;
  unit: string;
  is_level: boolean;
}

export interface Leaf {
  row: Maybe<number>;
  type: string;
  kind: string;
  group: string;
  layers: number;
  pattern: Maybe<string>;
  block: Maybe<string>;
  ns: number;
  b_ns: Maybe<number>;
}

// A module or a leaf, in the order of execution. The first is the model.
export interface TreeEntry {
  name: string;
  parent: Maybe<number>;
  is_block?: boolean;
  leaf?: Leaf;
}

export type Slice = [begin: number, duration: number, depth: number, label: number];

export interface Timeline {
  run: Maybe<number>;
  roles: string[];
  wall_ns: number;
  duration_ns: number;
  left_out: number;
  tracks: {name: string; slices: Slice[]}[];
  flows: [track: number, slice: number, track: number, slice: number][];
  series: Series[];
}

export interface Label {
  name: string;
  kind: string;
  row: Maybe<number>;
}

export interface Kernel {
  name: string;
  backend: string;
  size: string;
  calls: number;
  typical_ns: number;
}

export interface ReportData {
  report: Report;
  title: string;
  phase: Maybe<string>;
  by: string;
  header: Words;
  footer: Words;
  latencies: Points;
  histogram: {low_ns: number; high_ns: number; counts: number[]; beyond: number};
  parts: {title: string; group: string; by_run: Points; kernels: Kernel[]}[];
  finding_rows: Maybe<number>[];
  explanations: Record<number, Words|undefined>;
  memory_course: {row: Maybe<number>; bytes: number}[];
  tree: TreeEntry[];
  flows: [from: number, to: number][];
  repeats_blocks: boolean;
  series: Series[];
  timelines: Timeline[];
  labels: Label[];
}

export interface Change {
  a_ns: Maybe<number>;
  b_ns: Maybe<number>;
  ratio: Maybe<number>;
  interval: Maybe<[number, number]>;
}

export interface DiffRow extends Change {
  name: string;
  type: Maybe<string>;
  verdict: string;
  a_rows: string[];
  b_rows: string[];
  layers: LayerName[];
  b_layers: LayerName[];
}

export interface Diff {
  verdict: string;
  wall: Change;
  a: {model: string};
  b: {model: string};
  rows: DiffRow[];
  warnings: string[];
}

export interface WaterfallStep {
  name: string;
  row: Maybe<number>;
  from_ns: number;
  to_ns: number;
  interval: Maybe<[number, number]>;
}

export interface Comparison {
  diff: Diff;
  header: Words;
  footer: Words;
  tree: TreeEntry[];
  growth_ns: number[];
  waterfall: WaterfallStep[];
}

export interface PageData {
  version: string;
  reports?: ReportData[];
  comparison?: Comparison;
}

export async function readData(): Promise<PageData> {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const packed = new Response(bytes).body as ReadableStream<Uint8Array>;
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
}

// What a total is divided by to give the amount in a run. Without runs, totals stand.
export function divisor(report: Report): number {
  return Math.max(report.runs.count ?? 1, 1);
}

// A row's time in a run, with preemption taken out where that is known.
export function typical(report: Report, row: Row): number {
  return row.typical_ns ?? row.total_ns / divisor(report);
}

// What such a time is a share of. Threads' rows may have only their times as measured.
export function typicalWall(report: Report): number {
  const isMeasured = report.rows.length > 0 && report.rows[0].typical_ns === null;
  return (isMeasured ? null : report.runs.typical_ns) ??
    report.accounting.wall_ns / divisor(report);
}
