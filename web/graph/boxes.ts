// Draws the frames of the graph.
import {Placed} from "dagre";

import {Child, svg} from "../dom";
import {count, duration, percent} from "../format";
import {inOrder} from "../groups";
import {Part} from "../tree";

import {BOX, Frame, TITLE_HEIGHT} from "./layout";

export interface Look {
  wall: number;
  // The time of the box that is coloured most.
  hottest: number;
  choose: (part: Part) => void;
  drawn: Map<Part, SVGElement>;
}

const LETTER_WIDTH = 6.6;

// The end of a name tells most.
function fitted(text: string, width: number): string {
  const letters = Math.floor(width / LETTER_WIDTH);
  return text.length <= letters ? text : "…" + text.slice(1 - letters);
}

function curve(points: Placed[]): string {
  const at = ({x, y}: Placed): string => `${x.toFixed(1)},${y.toFixed(1)}`;
  const bends = points.slice(1, -1).map((point, i) => {
    const next = points[i + 2];
    return `Q${at(point)} ${at({x: (point.x + next.x) / 2, y: (point.y + next.y) / 2})}`;
  });
  return `M${at(points[0])}${bends.join("")}L${at(points[points.length - 1])}`;
}

function repeats(part: Part): string {
  return part.blocks.length > 1 ? ` ×${part.blocks.length}` : "";
}

export function describe(part: Part, wall: number): string {
  const [leaf] = part.leaves;
  const notes = [
    leaf?.type !== part.name && leaf?.type,
    leaf?.layers > 1 && `${leaf.layers} layers fused`,
    leaf?.kind === "inserted" && "inserted by the runtime",
    part.leaves.length > 1 && `in ${count(part.leaves.length, "block")}`,
    `${duration(part.ns)}, ${percent(part.ns, wall)}`,
  ];
  return `${part.name}${repeats(part)}: ${notes.filter(Boolean).join(", ")}`;
}

function closedBox(part: Part, look: Look): Child {
  const {width, height} = BOX;
  const [leaf] = part.leaves;
  const share = percent(part.ns, look.wall);
  const fused = leaf?.layers > 1 ? ` +${leaf.layers - 1}` : "";
  const what = leaf ? (leaf.kind === "inserted" ? "inserted" : leaf.type + fused) : "";
  const time = duration(part.ns);
  let left = 0;
  const segments = inOrder(part.mix).map(([group, ns]) => {
    const length = (width * ns) / part.ns;
    left += length;
    return svg("rect", {class: group, x: left - length, y: height - 6, width: length, height: 6});
  });
  const name = (leaf ? "" : "▸ ") + fitted(part.name + repeats(part), width - (leaf ? 56 : 68));
  return [
    part.blocks.length > 1 && svg("rect", {class: "face", x: 3, y: 3, width, height}),
    leaf?.layers > 1 &&
      svg("rect", {class: "fusion", x: -3, y: -3, width: width + 6, height: height + 6, rx: 3}),
    svg("rect", {class: "face", width, height}),
    svg("rect", {
      class: "heat",
      width,
      height,
      "fill-opacity": (0.75 * part.ns / Math.max(look.hottest, 1)).toFixed(3)
    }),
    segments,
    svg("rect", {class: `outline${leaf?.kind === "inserted" ? " dashed" : ""}`, width, height}),
    svg("text", {class: "strong", x: 6, y: 15}, name),
    svg("text", {class: "strong", x: width - 5, y: 15, "text-anchor": "end"}, share),
    svg("text", {x: 6, y: 30}, fitted(what, width - 70)),
    svg("text", {x: width - 5, y: 30, "text-anchor": "end"}, time),
  ];
}

function titleBar({part, width}: Frame, look: Look): Child {
  const share = percent(part.ns, look.wall);
  return [
    svg("rect", {class: "handle", width, height: TITLE_HEIGHT}),
    svg(
      "text", {class: "strong", x: 8, y: 17}, "▾ " + fitted(part.name + repeats(part), width - 76)),
    svg("text", {x: width - 8, y: 17, "text-anchor": "end"}, share),
  ];
}

export function drawFrame(frame: Frame, look: Look): SVGElement {
  const {part, x, y, width, height, inner, edges} = frame;
  const isOpen = inner.length > 0;
  const label = describe(part, look.wall);
  const control = part.parent !== null &&
    svg("g", {
               class: "box",
               role: "button",
               tabindex: 0,
               "aria-label": label,
               "aria-expanded": part.isLayer ? null : isOpen,
               "data-row": part.row,
               click: () => look.choose(part),
               keydown: (event: KeyboardEvent) => {
                 if (event.key !== "Enter" && event.key !== " ") return;
                 event.preventDefault();
                 look.choose(part);
               },
                  },
        svg("title", {}, label), isOpen ? titleBar(frame, look) : closedBox(part, look));
  if (control) look.drawn.set(part, control);
  const isFramed = isOpen && part.parent !== null;
  return svg(
    "g",
    {transform: `translate(${x},${y})`},
    isFramed && part.blocks.length > 1 &&
      svg("rect", {class: "frame", x: 4, y: 4, width, height, rx: 4}),
    isFramed &&
      svg("rect", {class: `frame level-${part.ancestry().length % 2}`, width, height, rx: 4}),
    control,
    edges.map(
      ({isData, points}) => svg(
        "path",
        {class: isData ? "edge" : "edge dashed", d: curve(points), "marker-end": "url(#arrow)"})),
    inner.map((one) => drawFrame(one, look)),
  );
}

export function arrowHead(): SVGElement {
  const marker = {
    id: "arrow",
    viewBox: "0 0 6 6",
    refX: 6,
    refY: 3,
    markerWidth: 5,
    markerHeight: 5,
    orient: "auto"
  };
  return svg("defs", {}, svg("marker", marker, svg("path", {class: "head", d: "M0,0L6,3L0,6z"})));
}
