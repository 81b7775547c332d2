// The timeline's controls: which run, and which part of it.
import {Scale, scaleLinear} from "d3-scale";
import {select} from "d3-selection";
import {zoom, zoomIdentity, zoomTransform} from "d3-zoom";

import {Label, Maybe, ReportData, Slice, Timeline} from "../data";
import {button, card, Child, fill, html, note, onKeys, onWidth} from "../dom";
import {count, duration, instant} from "../format";
import {legend, swatch} from "../groups";
import {Selection} from "../selection";
import {onTheme} from "../theme";

import {TimelineCanvas} from "./timeline_canvas";

const TALLEST = 520;
const KINDS: Record<string, string> = {
  wait: "waiting",
  kernel: "kernel",
  job: "job",
  scope: "scope",
};

// A step has the colour of its row's group of operators.
function colourOf({parts}: ReportData, {kind, row}: Label): string {
  if (!["layer", "inserted", "unmapped"].includes(kind)) return kind;
  return row === null ? "other" : parts[row].group;
}

class TimelineView {
  readonly controls: HTMLElement;
  readonly frame = html("div", {class: "timeline"});
  readonly status = html("p", {class: "note", role: "status"});
  private readonly canvas = html("canvas", {tabindex: 0, role: "img"});
  private readonly tall = html("div", {}, this.canvas);
  private readonly target = select(this.canvas);
  private readonly zoomer =
    zoom().filter(() => true).wheelDelta(() => this.wheelDelta).on("zoom", () => this.paint());
  private readonly runs: HTMLSelectElement =
    html("select", {"aria-label": "Run", change: () => this.show(this.runs.selectedIndex)});
  private readonly shortcuts = new Map<string, HTMLElement>();
  private timeline: Timeline;
  private painter: Maybe<TimelineCanvas> = null;
  private width = 0;
  private wheelDelta = 0;
  private pointed: Maybe<Slice> = null;

  constructor(private readonly data: ReportData, private readonly selection: Selection) {
    const withRole = (role: string): number =>
      data.timelines.findIndex((one) => one.roles.includes(role));
    for (const [role, text] of [["median", "Median run"], ["slowest", "Slowest run"]]) {
      this.shortcuts.set(role, button(text, () => this.show(withRole(role))));
    }
    const options = data.timelines.map(
      ({run, wall_ns, roles}) =>
        html("option", {}, [`Run ${run}`, duration(wall_ns), ...roles].join(", ")),
    );
    fill(this.runs, options).selectedIndex = Math.max(withRole("median"), 0);
    this.timeline = data.timelines[this.runs.selectedIndex];
    const zoomBy = (factor: number) => (): void => this.zoomer.scaleBy(this.target, factor);
    const panBy = (part: number) => (): void =>
      this.zoomer.translateBy(this.target, (part * this.width) / zoomTransform(this.canvas).k, 0);
    this.controls = html(
      "div",
      {class: "controls"},
      options.length > 1 && [[...this.shortcuts.values()], this.runs],
      button("Zoom in", zoomBy(2)),
      button("Zoom out", zoomBy(0.5)),
      button("Fit", () => this.fit()),
    );
    onKeys(this.canvas, {
      "+": zoomBy(2),
      "=": zoomBy(2),
      "-": zoomBy(0.5),
      ArrowLeft: panBy(0.2),
      ArrowRight: panBy(-0.2),
      "[": () => this.stepBy(-1),
      "]": () => this.stepBy(1),
    });
    this.listen();
  }

  private listen(): void {
    const {canvas, frame, selection} = this;
    frame.append(this.tall);
    // A plain wheel scrolls the page, as it does everywhere else.
    const guard = (event: WheelEvent): void => {
      if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
      this.wheelDelta = Math.min(Math.max(-event.deltaY / 60, -1), 1);
    };
    frame.addEventListener("wheel", guard, {capture: true, passive: true});
    frame.addEventListener("scroll", () => this.paint());
    canvas.addEventListener(
      "mousedown", (event) => event.button === 0 || event.stopImmediatePropagation());
    this.zoomer(this.target);
    canvas.style.touchAction = "pan-y";
    const under = (event: MouseEvent): Maybe<Slice> =>
      this.painter?.sliceAt(this.scale(), event.offsetX, event.offsetY + frame.scrollTop) ?? null;
    canvas.addEventListener("pointermove", (event) => this.point(under(event)));
    canvas.addEventListener("click", (event) => {
      this.point(under(event));
      selection.set(this.pointed && this.data.labels[this.pointed[3]].row);
    });
    selection.watch(() => this.paint());
    onTheme(() => this.paint());
    onWidth(frame, (width) => {
      this.width = width;
      this.show(this.runs.selectedIndex);
    });
  }

  private scale(): Scale {
    const whole = scaleLinear().domain([0, Math.max(this.timeline.duration_ns, 1)]);
    return zoomTransform(this.canvas).rescaleX(whole.range([0, this.width]));
  }

  private show(position: number): void {
    const timeline = (this.timeline = this.data.timelines[position]);
    this.runs.selectedIndex = position;
    this.pointed = null;
    for (const [role, shortcut] of this.shortcuts) {
      shortcut.setAttribute("aria-pressed", String(timeline.roles.includes(role)));
    }
    const {height} =
      (this.painter = new TimelineCanvas(
         this.canvas, timeline, this.data.labels, (label) => colourOf(this.data, label)));
    this.tall.style.height = `${height}px`;
    this.frame.style.height = this.canvas.style.height = `${Math.min(height, TALLEST)}px`;
    const names = timeline.tracks.map((track) => track.name).join("; ");
    this.canvas.setAttribute("aria-label", `Timeline of ${names}`);
    const extent = [[0, 0], [this.width, 1]];
    this.zoomer.extent(extent).translateExtent(extent);
    this.zoomer.scaleExtent([1, Math.max(timeline.duration_ns / 100, 1)]);
    this.fit();
  }

  private fit(): void {
    this.zoomer.transform(this.target, zoomIdentity);
  }

  private stepBy(offset: number): void {
    const {labels} = this.data;
    const slices = this.timeline.tracks.flatMap((track) => track.slices);
    const selectable = slices.filter((slice) => labels[slice[3]].row !== null);
    const next = selectable[(this.pointed ? selectable.indexOf(this.pointed) : -1) + offset];
    if (!next) return;
    this.pointed = next;
    const middle = (next[0] + next[1] / 2) / this.timeline.duration_ns;
    this.selection.set(labels[next[3]].row);
    this.zoomer.translateTo(this.target, middle * this.width, 0);
  }

  private point(slice: Maybe<Slice>): void {
    if (slice === this.pointed) return;
    this.pointed = slice;
    this.describe();
  }

  private describe(): void {
    const [from, to] = this.scale().domain();
    const spell = (time: number): string => instant(Math.max(time, 0), (to - from) / 100, to);
    const label = this.pointed && this.data.labels[this.pointed[3]];
    const what =
      this.pointed && label && `${label.name} (${label.kind}): ${duration(this.pointed[1])}`;
    const {left_out} = this.timeline;
    const missing = left_out > 0 && `${count(left_out, "short slice")} left out`;
    fill(
      this.status, [`${spell(from)} to ${spell(to)}`, missing, what].filter(Boolean).join(" · "));
    this.canvas.title = what || "";
  }

  private paint(): void {
    this.painter?.paint(this.scale(), this.frame.scrollTop, this.selection.row);
    this.describe();
  }
}

export function timelineView(data: ReportData, selection: Selection): Child {
  if (!data.timelines.some((one) => one.tracks.length > 0)) return null;
  const {controls, frame, status} = new TimelineView(data, selection);
  const colours = new Set(data.labels.map((label) => colourOf(data, label)));
  const others = Object.entries(KINDS)
                   .filter(([kind]) => colours.has(kind))
                   .map(([kind, text]) => html("span", {}, swatch(kind), text));
  const runs = data.report.runs.count ?? 0;
  const help = note(
    "Drag to move; pinch or Ctrl+wheel to zoom. Keys: + − ← →, and [ ] to select.",
    data.timelines.length < runs &&
      ` This file holds ${data.timelines.length} of the ${runs} runs.`,
  );
  return card("timeline", "Timeline", help, controls, frame, status, legend(colours, others));
}
