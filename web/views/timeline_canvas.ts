// Paints one run's tracks, and says what lies under a point.
import {Scale} from "d3-scale";

import {Label, Maybe, Series, Slice, Timeline} from "../data";
import {instant, quantity} from "../format";

const AXIS = 20;
const TITLE = 18;
const LANE = 20;
const SERIES = 34;
const MOST_ARROWS = 300;

interface Arrow {
  x1: number;
  y1: number;
  x2: number;
  y2: number;
  isSelected: boolean;
}

export class TimelineCanvas {
  readonly height: number;
  private readonly tops: number[] = [];
  private readonly seriesTop: number;
  private readonly series: Series[];
  private readonly pen: CanvasRenderingContext2D;
  private colours = new Map<string, string>();

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly timeline: Timeline,
    private readonly labels: Label[],
    private readonly colourOf: (label: Label) => string,
  ) {
    this.pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    let y = AXIS;
    for (const {slices} of timeline.tracks) {
      this.tops.push(y + TITLE);
      y += TITLE + LANE * (1 + slices.reduce((deepest, slice) => Math.max(deepest, slice[2]), 0));
    }
    this.series = timeline.series.filter((one) => one.x.length > 0);
    this.seriesTop = y;
    this.height = y + this.series.length * (TITLE + SERIES) + 4;
  }

  // `scrolled` is how much is hidden at the top: a canvas for all tracks could be too large.
  paint(x: Scale, scrolled: number, selected: Maybe<number>): void {
    const {canvas, pen} = this;
    const width = x.range()[1];
    canvas.width = width * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -scrolled * devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.colours = new Map();
    this.paintAxis(x, width);
    const arrows = this.arrows(x, selected);
    // Where they are too many to follow, only the selected row's.
    if (arrows.length <= MOST_ARROWS) this.paintArrows(arrows, "faint", 0.7);
    this.timeline.tracks.forEach(({name, slices}, i) => {
      const top = this.tops[i];
      if (top > scrolled + canvas.clientHeight || (this.tops[i + 1] ?? Infinity) < scrolled) return;
      this.text(name, 2, top - TITLE / 2 + 1, "faint");
      this.paintSlices(slices, top, x, selected);
    });
    this.paintArrows(arrows.filter((one) => one.isSelected).slice(0, MOST_ARROWS), "ink", 1.5);
    this.series.forEach(
      (one, i) => this.paintSeries(one, this.seriesTop + i * (TITLE + SERIES), x));
  }

  sliceAt(x: Scale, left: number, top: number): Maybe<Slice> {
    const track = this.tops.filter((one) => one <= top).length - 1;
    if (track < 0) return null;
    const depth = Math.floor((top - this.tops[track]) / LANE);
    const near = (reach: number): Slice|undefined => this.timeline.tracks[track].slices.find(
      ([begin, length, its]) =>
        its === depth && x(begin) - reach <= left && left <= x(begin + length) + reach,
    );
    return near(0) ?? near(3) ?? null;
  }

  private colour(name: string): string {
    if (!this.colours.has(name)) {
      this.colours.set(name, getComputedStyle(this.canvas).getPropertyValue(`--${name}`));
    }
    return this.colours.get(name) ?? "";
  }

  private text(words: string, x: number, y: number, colour: string): void {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(words, x, y);
  }

  private paintAxis(x: Scale, width: number): void {
    const ticks = x.ticks(width / 120);
    for (const tick of ticks) {
      this.pen.fillStyle = this.colour("rule");
      this.pen.fillRect(x(tick), 0, 1, this.height);
      const words = instant(tick, ticks[1] - ticks[0] || 1, ticks[ticks.length - 1]);
      if (x(tick) + this.pen.measureText(words).width + 4 > width) continue;
      this.text(words, x(tick) + 4, AXIS / 2, "faint");
    }
  }

  private paintSlices(slices: Slice[], top: number, x: Scale, selected: Maybe<number>): void {
    const {pen} = this;
    const width = x.range()[1];
    const reached: number[] = [];
    const outlines: [number, number, number][] = [];
    for (const [begin, length, depth, id] of slices) {
      const [left, right] = [Math.max(x(begin), -2), Math.min(x(begin + length), width + 2)];
      if (left > width) break;
      if (right < 0) continue;
      const {row} = this.labels[id];
      const y = top + depth * LANE;
      if (row !== null && row === selected) outlines.push([left, y, Math.max(right - left, 1)]);
      if (right <= (reached[depth] ?? -1)) continue;
      const size = right - left > 3 ? right - left - 1 : Math.max(right - left, 1);
      reached[depth] = left + size;
      pen.fillStyle = this.colour(this.colourOf(this.labels[id]));
      pen.fillRect(left, y, size, LANE - 1);
      if (size > 24) this.paintName(this.labels[id], left, y, size);
    }
    pen.strokeStyle = this.colour("ink");
    pen.lineWidth = 2;
    for (const [left, y, size] of outlines) pen.strokeRect(left, y, size, LANE - 1);
  }

  // Of a path, the end tells most.
  private paintName({name, kind}: Label, left: number, y: number, size: number): void {
    const whole = kind === "wait" || kind === "inserted" ? `${name} (${kind})` : name;
    const shortened = (kept: number): string => {
      if (kept === whole.length) return whole;
      return name.includes("/") ? `…${whole.slice(-kept)}` : `${whole.slice(0, kept)}…`;
    };
    const room = size - 8;
    let kept = Math.floor(whole.length * Math.min(room / this.pen.measureText(whole).width, 1));
    while (kept > 0 && this.pen.measureText(shortened(kept)).width > room) kept--;
    if (kept > 2 || kept === whole.length) {
      this.text(shortened(kept), Math.max(left, 0) + 4, y + LANE / 2, "on-colour");
    }
  }

  private arrows(x: Scale, selected: Maybe<number>): Arrow[] {
    const {tracks, flows} = this.timeline;
    return flows
      .map(([fromTrack, from, toTrack, to]) => {
        const [begin, , depth, label] = tracks[fromTrack].slices[from];
        const isSelected = selected !== null && this.labels[label].row === selected;
        const y1 = this.tops[fromTrack] + (depth + 1) * LANE - 1;
        const x2 = x(tracks[toTrack].slices[to][0]);
        return {x1: x(begin), y1, x2, y2: this.tops[toTrack], isSelected};
      })
      .filter(({x1, x2}) => x2 >= 0 && x1 <= x.range()[1]);
  }

  private paintArrows(arrows: Arrow[], colour: string, thickness: number): void {
    const {pen} = this;
    pen.strokeStyle = pen.fillStyle = this.colour(colour);
    pen.lineWidth = thickness;
    for (const {x1, y1, x2, y2} of arrows) {
      pen.beginPath();
      pen.moveTo(x1, y1);
      pen.bezierCurveTo(x1, y2 - 8, x2, y2 - 30, x2, y2 - 4);
      pen.stroke();
      pen.fill(new Path2D(`M${x2 - 3},${y2 - 5}h6l-3,5z`));
    }
  }

  private paintSeries(series: Series, top: number, x: Scale): void {
    const [low, high] = [Math.min(0, ...series.y), Math.max(0, ...series.y)];
    this.text(
      `${series.name}, up to ${quantity(high, series.unit)}`, 2, top + TITLE / 2 + 1, "faint");
    const y = (value: number): number =>
      top + TITLE + SERIES * (1 - (value - low) / (high - low || 1));
    series.x.forEach((time, i) => {
      const left = Math.max(x(time), -2);
      const until = Math.min(x(series.x[i + 1] ?? this.timeline.duration_ns), x.range()[1]);
      const width = series.is_level ? until - left : 2;
      if (width <= 0) return;
      this.pen.fillStyle = this.colour(series.is_level ? "wash" : "accent");
      this.pen.fillRect(left, y(0), Math.max(width, 1), y(series.y[i]) - y(0));
      this.pen.fillStyle = this.colour("accent");
      this.pen.fillRect(left, y(series.y[i]), Math.max(width, 1), 1.5);
    });
  }
}
