// Each row's rate of arithmetic against its arithmetic per byte, under the machine's limits.
import {Scale, scaleLog} from "d3-scale";

import {bottomAxis, leftAxis} from "../chart";
import {Maybe, ReportData, Roof, typical, typicalWall} from "../data";
import {card, Child, fill, html, note, onKeys, onWidth, svg} from "../dom";
import {percent, quantity, rate} from "../format";
import {Selection} from "../selection";

const HEIGHT = 340;
const MOST_DOTS = 1000;

interface Dot {
  row: number;
  x: number;
  y: number;
  time: number;
}

function decades(values: number[]): number[] {
  const first = Math.floor(Math.log10(Math.min(...values)));
  const last = Math.max(Math.ceil(Math.log10(Math.max(...values))), first + 1);
  return Array.from({length: last - first + 1}, (_, i) => 10 ** (first + i));
}

function roofLines(roof: Roof, x: Scale, y: Scale): Child {
  const [left, right] = x.domain();
  const line = (x1: number, y1: number, x2: number, y2: number): SVGElement =>
    svg("line", {class: "roof", x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2)});
  const peak = Math.max(roof.flops_per_second, roof.int8_ops_per_second ?? 0);
  const fastest = Math.max(...roof.bandwidth.map((level) => level.bytes_per_second));
  const ceiling = (height: Maybe<number>, unit: string): Child => height !== null && [
    line(Math.max(height / fastest, left), height, right, height),
    svg("text", {x: x(right), y: y(height) - 4, "text-anchor": "end"}, quantity(height, unit)),
  ];
  const slopes = roof.bandwidth.map(({level, bytes_per_second: slope}, i) => {
    const [from, to] = [Math.max(left, y.domain()[0] / slope), Math.min(peak / slope, right)];
    const angle = Math.atan2(y(to * slope) - y(from * slope), x(to) - x(from));
    // Staggered, as the lines can be close.
    const at = from * (to / from) ** (0.04 + (0.7 * i) / roof.bandwidth.length);
    const transform = `translate(${x(at)},${y(at * slope)}) rotate(${(angle * 180) / Math.PI})`;
    const label = svg("text", {transform, y: -4}, `${level} ${quantity(slope, "B/s")}`);
    return from < to && [line(from, from * slope, to, to * slope), label];
  });
  return [
    slopes, ceiling(roof.flops_per_second, "FLOP/s"), ceiling(roof.int8_ops_per_second, "OP/s int8")
  ];
}

function plot(data: ReportData, dots: Dot[], width: number, selection: Selection): SVGElement {
  const {roof} = data.report;
  const peaks =
    roof ? [roof.flops_per_second, roof.int8_ops_per_second ?? roof.flops_per_second] : [];
  const ridges = roof?.bandwidth.map((level) => (1.5 * peaks[1]) / level.bytes_per_second) ?? [];
  const across = decades([...dots.map((dot) => dot.x), ...ridges]);
  const up = decades([...dots.map((dot) => dot.y), ...peaks.map((peak) => 1.2 * peak)]);
  const x = scaleLog().domain([across[0], across[across.length - 1]]).range([84, width - 16]);
  const y = scaleLog().domain([up[0], up[up.length - 1]]).range([HEIGHT - 40, 10]);
  const circles = dots.map((dot) => {
    const {title: name, group} = data.parts[dot.row];
    const share = percent(dot.time, typicalWall(data.report));
    const text = `${name}\n${quantity(dot.y, "FLOP/s")}, ${rate(dot.x)} FLOP/B, ${share}`;
    const r = 3 + 10 * Math.sqrt(dot.time / dots[0].time);
    const click = (): void => selection.toggle(dot.row);
    const circle = {cx: x(dot.x), cy: y(dot.y), r, class: group, "data-row": dot.row, click};
    return svg("circle", circle, svg("title", {}, text));
  });
  return svg(
    "svg",
    {width, height: HEIGHT},
    leftAxis(y, up, (tick) => quantity(tick, "FLOP/s"), x.range()),
    bottomAxis(x, across, (tick) => quantity(tick), [10, HEIGHT - 40]),
    svg(
      "text", {x: width / 2 + 34, y: HEIGHT - 6, "text-anchor": "middle"}, "FLOPs per byte moved"),
    roof && roofLines(roof, x, y),
    circles,
  );
}

export function roofline(data: ReportData, selection: Selection): Child {
  const all = data.report.rows
                .map((one, row) => ({
                       row,
                       x: one.intensity ?? 0,
                       y: one.flops_per_second ?? 0,
                       time: typical(data.report, one)
                     }))
                .filter(({x, y}) => x > 0 && y > 0)
                .sort((a, b) => b.time - a.time);
  if (all.length === 0) return null;
  const dots = all.slice(0, MOST_DOTS);
  const label = "Roofline. Arrow keys select rows.";
  const box = html("div", {class: "figure", tabindex: 0, role: "group", "aria-label": label});
  box.style.height = `${HEIGHT}px`;
  const mark = selection.marks(box);
  onWidth(box, (width) => {
    fill(box, plot(data, dots, width, selection));
    mark();
  });
  const step = (by: number): void => {
    const next = dots[dots.findIndex((dot) => dot.row === selection.row) + by];
    if (next) selection.set(next.row);
  };
  onKeys(box, {ArrowRight: () => step(1), ArrowLeft: () => step(-1)});
  const help = note(
    "A larger dot takes more time. ",
    data.report.roof ? "The lines are this processor's limits: far below them is room to gain." :
                       "The limits of this machine were not measured.",
    all.length > dots.length && ` Only the ${MOST_DOTS} longest rows are shown.`,
  );
  return card("roofline", "Roofline", help, box);
}
