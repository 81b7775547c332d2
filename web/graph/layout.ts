// Places the parts of the graph. Each unfolded module is laid out on its own, from the inside out,
// which stays quick however large the model is.
import {graphlib, layout, Placed} from "dagre";

import {Part} from "../tree";

import {Edge} from "./edges";

export const BOX = {
  width: 168,
  height: 42
};
export const TITLE_HEIGHT = 26;
const PADDING = 10;

export interface Frame {
  part: Part;
  // Of its top left corner, in its parent's frame.
  x: number;
  y: number;
  width: number;
  height: number;
  inner: Frame[];
  edges: {isData: boolean; points: Placed[]}[];
}

export interface Plan {
  // None for a part that is folded.
  shownIn: (part: Part) => Part[];
  edges: Map<Part, Edge[]>;
  // Of the space that it is to be seen in.
  width: number;
  height: number;
}

function arrange(part: Part, inner: Frame[], all: Edge[], rankdir: string): Frame {
  const graph = new graphlib.Graph();
  graph.setGraph({rankdir, nodesep: 12, ranksep: rankdir === "TB" ? 18 : 26, edgesep: 8});
  const names = new Map(inner.map((frame, i) => [frame.part, String(i)]));
  inner.forEach(({width, height}, i) => graph.setNode(String(i), {width, height}));
  const edges = all.flatMap(({from, to, isData}) => {
    const [a, b] = [names.get(from), names.get(to)];
    return a !== undefined && b !== undefined ? [{a, b, isData}] : [];
  });
  for (const {a, b, isData} of edges) graph.setEdge(a, b, {weight: isData ? 2 : 1});
  layout(graph);
  // An edge may pass outside all the boxes.
  const bends = edges.flatMap(({a, b}) => graph.edge(a, b).points);
  const [right, bottom] = [
    Math.max(graph.graph().width, ...bends.map(({x}) => x)),
    Math.max(graph.graph().height, ...bends.map(({y}) => y))
  ];
  const left = PADDING - Math.min(0, ...bends.map(({x}) => x));
  const top = (part.parent ? TITLE_HEIGHT + 2 : PADDING) - Math.min(0, ...bends.map(({y}) => y));
  return {
    part,
    x: 0,
    y: 0,
    width: left + right + PADDING,
    height: top + bottom + PADDING,
    inner: inner.map((frame, i) => {
      const {x, y} = graph.node(String(i));
      return {...frame, x: left + x - frame.width / 2, y: top + y - frame.height / 2};
    }),
    edges: edges.map(
      ({a, b, isData}) =>
        ({isData, points: graph.edge(a, b).points.map(({x, y}) => ({x: left + x, y: top + y}))})),
  };
}

// Scrolling down is easier than across.
function strain({width, height}: Frame, plan: Plan): number {
  return Math.max(width / plan.width, height / plan.height) +
    10 * Math.max(width / plan.width - 1, 0);
}

// A module may flow down or to the right. Which is better depends on what stands beside it, so it
// offers its narrowest layout, its lowest, and the one that best fits the space.
function choices(part: Part, plan: Plan): Frame[] {
  const inner = plan.shownIn(part).map((child) => choices(child, plan));
  if (inner.length === 0) return [{part, x: 0, y: 0, ...BOX, inner: [], edges: []}];
  const variety = Math.max(...inner.map((offered) => offered.length));
  const all = Array.from({length: variety}).flatMap((_, i) => {
    const frames = inner.map((offered) => offered[Math.min(i, offered.length - 1)]);
    return ["TB", "LR"].map((way) => arrange(part, frames, plan.edges.get(part) ?? [], way));
  });
  const least = (measure: (frame: Frame) => number): Frame =>
    all.reduce((a, b) => (measure(b) < measure(a) ? b : a));
  return [
    least((frame) => strain(frame, plan)), least(({width}) => width), least(({height}) => height)
  ];
}

export function place(root: Part, plan: Plan): Frame {
  return choices(root, plan)[0];
}
