// Axes, and a line over time or over runs.
import {Scale, scaleLinear} from "d3-scale";

import {Points} from "./data";
import {fill, html, onWidth, svg} from "./dom";

export type Spell = (value: number, step: number, largest: number) => string;

function labelled(ticks: number[], spell: Spell): [number, string][] {
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : 1;
  return ticks.map((tick) => [tick, spell(tick, step, ticks[ticks.length - 1])]);
}

// `across` is where the lines of the grid begin and end. The labels go at the end.
export function bottomAxis(x: Scale, ticks: number[], spell: Spell, across: number[]): SVGElement {
  const [y1, y2] = across;
  const marks = labelled(ticks, spell)
                  .map(
                    ([tick, text]) =>
                      [svg("line", {x1: x(tick), x2: x(tick), y1, y2}),
                       svg("text", {x: x(tick), y: y2 + 15, "text-anchor": "middle"}, text),
  ]);
  return svg("g", {class: "axis"}, marks);
}

export function leftAxis(y: Scale, ticks: number[], spell: Spell, across: number[]): SVGElement {
  const [x1, x2] = across;
  const marks = labelled(ticks, spell)
                  .map(
                    ([tick, text]) =>
                      [svg("line", {x1, x2, y1: y(tick), y2: y(tick)}),
                       svg("text", {x: x1 - 6, y: y(tick) + 4, "text-anchor": "end"}, text),
  ]);
  return svg("g", {class: "axis"}, marks);
}

export function figure(
  label: string, height: number, draw: (width: number) => SVGElement[]): HTMLElement {
  const box = html("div", {class: "figure", style: `height:${height}px`});
  return onWidth(
    box,
    (width) =>
      fill(box, svg("svg", {width, height, role: "img", "aria-label": label}, draw(width))),
  );
}

export interface Line {
  title: string;
  points: Points;
  spellX: Spell;
  spellY: Spell;
  isLevel?: boolean;
  // Round numbers of bytes are not decimal.
  isBinary?: boolean;
}

export function lineChart(line: Line): HTMLElement {
  const {title, points, spellX, spellY, isLevel, isBinary} = line;
  const [low, high] = [Math.min(...points.y), Math.max(...points.y)];
  const range = `${spellY(low, 0, low)} to ${spellY(high, 0, high)}`;
  const plot = figure(`${title}: ${range}`, 120, (width) => {
    const x = scaleLinear().domain([points.x[0], points.x[points.x.length - 1]]);
    const unit = isBinary && high >= 1 ? 1024 ** Math.floor(Math.log2(high) / 10) : 1;
    const round = scaleLinear().domain([Math.min(low, 0) / unit, Math.max(high, 0) / unit]).nice(3);
    const y = scaleLinear().domain(round.domain().map((end) => end * unit));
    x.range([64, width - 28]);
    y.range([98, 8]);
    const moves = points.x.map((at, i) => {
      const [right, up] = [x(at).toFixed(1), y(points.y[i]).toFixed(1)];
      return i === 0 ? `M${right},${up}h0` : isLevel ? `H${right}V${up}` : `L${right},${up}`;
    });
    const ticks = x.ticks(width / 110).filter(Number.isInteger);
    return [
      leftAxis(y, round.ticks(3).map((tick) => tick * unit), spellY, x.range()),
      bottomAxis(x, ticks, spellX, [98, 101]),
      svg("path", {class: "line", d: moves.join("")}),
    ];
  });
  return html("div", {}, html("h3", {}, title, " ", html("span", {class: "note"}, range)), plot);
}
