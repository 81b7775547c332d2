// The model's graph, coloured by time.
import {ReportData, typicalWall} from "../data";
import {button, card, checkbox, Child, facts, fill, html, note, onWidth, svg} from "../dom";
import {count, percent} from "../format";
import {arrowHead, describe, drawFrame} from "../graph/boxes";
import {Edge, edgesOf} from "../graph/edges";
import {Frame, place} from "../graph/layout";
import {legend} from "../groups";
import {Selection} from "../selection";
import {firstUnfolded, hasBlocks, Part, Tree} from "../tree";

const HEIGHT = 620;
const FIRST_BOXES = 30;
// Text is legible down to here.
const LEAST_FIT = 0.72;

function closedFrames(frame: Frame): Frame[] {
  return frame.inner.length === 0 ? [frame] : frame.inner.flatMap(closedFrames);
}

class GraphView {
  readonly pane = html("div", {class: "graph", role: "group", "aria-label": "The model's graph"});
  readonly status = html("span", {class: "note", role: "status"});
  readonly explanation = html("div", {class: "explanation"});
  pools = true;
  showsSmall: boolean;
  private tree: Tree;
  private edges = new Map<Part, Edge[]>();
  private unfolded = new Set<Part>();
  private drawn = new Map<Part, SVGElement>();
  private zoom = 1;

  constructor(private readonly data: ReportData, private readonly selection: Selection) {
    this.showsSmall = data.tree.filter(({leaf}) => leaf).length <= FIRST_BOXES;
    this.tree = this.build();
    onWidth(this.pane, () => this.draw());
    selection.watch(() => this.reveal());
  }

  rebuild(): void {
    this.tree = this.build();
    this.draw();
    this.reveal();
  }

  zoomBy(factor: number): void {
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.2), 3);
    this.draw();
  }

  private build(): Tree {
    const tree = new Tree(
      this.data.tree, {pools: this.pools, cutsLongLists: true, hidesSmall: !this.showsSmall});
    this.edges = edgesOf(this.data, tree, this.pools);
    this.unfolded = firstUnfolded(tree.root, FIRST_BOXES, (part) => part.ns);
    const small = [...tree.hidden];
    const share =
      percent(small.reduce((ns, part) => ns + part.ns, 0), typicalWall(this.data.report));
    fill(
      this.status, small.length > 0 && `${count(small.length, "small layer")} not drawn: ${share}`);
    return tree;
  }

  private choose(part: Part): void {
    if (part.isLayer) return this.selection.toggle(part.row);
    if (!this.unfolded.delete(part)) this.unfolded.add(part);
    this.draw();
    this.drawn.get(part)?.focus({preventScroll: true});
    return this.scrollTo(part);
  }

  // Only the pane moves, as the selection may have been made far down the page.
  private scrollTo(part: Part): void {
    const box = this.drawn.get(part)?.getBoundingClientRect();
    const pane = this.pane.getBoundingClientRect();
    if (!box) return;
    if (box.top < pane.top || box.bottom > pane.bottom)
      this.pane.scrollTop += box.top - pane.top - pane.height / 3;
    if (box.left < pane.left || box.left + 100 > pane.right)
      this.pane.scrollLeft += box.left - pane.left - pane.width / 4;
  }

  private reveal(): void {
    const [part] = this.tree.holding(this.selection.row);
    if (part && !this.drawn.has(part)) {
      for (const module of part.ancestry().slice(0, -1)) this.unfolded.add(module);
      this.draw();
    }
    this.mark();
    if (part) this.scrollTo(part);
  }

  private mark(): void {
    const {row} = this.selection;
    const chosen = this.tree.holding(row);
    for (const [part, element] of this.drawn)
      element.classList.toggle("selected", chosen.includes(part));
    const words = row === null ? undefined : this.data.explanations[row];
    const pooled =
      chosen[0]?.leaves.length > 1 &&
      note(
        `The box is ${describe(chosen[0], typicalWall(this.data.report))}. This is one of them:`);
    fill(
      this.explanation,
      words !== undefined && [pooled, facts(words.filter(([label]) => label !== "Model"))]);
  }

  private draw(): void {
    const width = this.pane.clientWidth;
    if (width === 0) return;
    const shownIn = (part: Part): Part[] => (this.unfolded.has(part) ? part.children : []);
    const frame = place(
      this.tree.root,
      {shownIn, edges: this.edges, width: (width - 20) / LEAST_FIT, height: HEIGHT / LEAST_FIT});
    this.drawn = new Map();
    const look = {
      wall: typicalWall(this.data.report),
      hottest: closedFrames(frame).reduce((most, {part}) => Math.max(most, part.ns), 0),
      choose: (part: Part) => this.choose(part),
      drawn: this.drawn,
    };
    const fit = Math.max(Math.min(1, (width - 20) / frame.width, HEIGHT / frame.height), LEAST_FIT);
    const size = {width: frame.width * fit * this.zoom, height: frame.height * fit * this.zoom};
    fill(
      this.pane,
      svg(
        "svg", {...size, viewBox: `0 0 ${frame.width} ${frame.height}`}, arrowHead(),
        drawFrame(frame, look)));
    this.mark();
  }
}

export function graphView(data: ReportData, selection: Selection): Child {
  if (data.tree.length < 3) return null;
  const view = new GraphView(data, selection);
  const option = (text: string, key: "pools"|"showsSmall"): HTMLElement =>
    checkbox(text, view[key], (isOn) => {
      view[key] = isOn;
      view.rebuild();
    });
  const controls = html(
    "div", {class: "controls"},
    button("−", () => view.zoomBy(1 / 1.3), {"aria-label": "Shrink the graph"}),
    button("+", () => view.zoomBy(1.3), {"aria-label": "Enlarge the graph"}),
    hasBlocks(data.tree) && option("Repeated blocks once", "pools"),
    !view.showsSmall && option("Small layers", "showsSmall"), view.status);
  const help = note(
    "The redder a box, the more time it takes. Choose a module to fold or unfold it, and a layer to have it explained. ",
    "A double outline is several layers fused into one step; a dashed one is a step that the runtime inserted. ",
    data.flows.length === 0 ?
      "The runtime gives no edges, so the arrows show only the order of execution." :
      "A dashed arrow shows only the order of execution.");
  const groups = data.tree.flatMap(({leaf}) => (leaf ? [leaf.group] : []));
  return card("graph", "Graph", help, controls, view.pane, legend(groups), view.explanation);
}
