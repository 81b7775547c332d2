// The module tree in the order of execution, each part as wide as its time.
import {Maybe, ReportData, typicalWall} from "../data";
import {button, card, Child, fill, html, note, onKeys, onWidth} from "../dom";
import {duration, percent} from "../format";
import {Selection} from "../selection";
import {Part, Tree} from "../tree";

const LEVEL_HEIGHT = 27;
const MOST_LEVELS = 9;
const NARROWEST = 2;

class Icicle {
  readonly path = html("div", {class: "controls path"});
  readonly area = html("div", {class: "icicle", role: "group", "aria-label": "Module tree"});
  private readonly tree: Tree;
  private readonly cells = new Map<Part, HTMLElement>();
  private width = 0;
  private top: Part;
  private focused: Part;

  constructor(private readonly data: ReportData, private readonly selection: Selection) {
    this.tree = new Tree(data.tree, {pools: false, cutsLongLists: false});
    this.top = this.focused = this.tree.root;
    onWidth(this.area, (width) => {
      this.width = width;
      this.draw();
    });
    onKeys(this.area, {
      ArrowUp: () => this.focus(this.focused.parent),
      ArrowDown: () => this.focus(this.drawnIn(this.focused)[0]),
      ArrowLeft: () => this.focus(this.sibling(-1)),
      ArrowRight: () => this.focus(this.sibling(1)),
    });
    selection.watch(() => this.markSelected());
  }

  private drawnIn(part: Maybe<Part>): Part[] {
    return part?.children.filter((child) => this.cells.has(child)) ?? [];
  }

  private sibling(offset: number): Part|undefined {
    const siblings = this.drawnIn(this.focused.parent);
    return siblings[siblings.indexOf(this.focused) + offset];
  }

  private focus(part: Maybe<Part>|undefined): void {
    const cell = part && this.cells.get(part);
    if (!part || !cell) return;
    this.cells.get(this.focused)?.setAttribute("tabindex", "-1");
    this.focused = part;
    cell.setAttribute("tabindex", "0");
    cell.focus({preventScroll: true});
  }

  private zoomTo(part: Part): void {
    this.top = part;
    this.draw();
    this.focus(part);
  }

  // A layer too narrow to draw is shown by the modules that it lies in.
  private markSelected(): void {
    const layers = this.tree.holding(this.selection.row);
    const holders = new Set(layers.flatMap((layer) => layer.ancestry().slice(0, -1)));
    for (const [part, cell] of this.cells) {
      cell.classList.toggle("selected", layers.includes(part));
      cell.classList.toggle("holds", holders.has(part));
    }
  }

  private place(part: Part, left: number, level: number, scale: number): number {
    const width = part.ns * scale;
    if (!(width >= NARROWEST) || level === MOST_LEVELS) return level;
    const time = duration(part.ns);
    const name = part.name || "all";
    const click = (): void => {
      if (!part.isLayer) return this.zoomTo(part === this.top ? part.parent ?? part : part);
      this.selection.toggle(part.row);
      return this.focus(part);
    };
    const hasRoom = width > 8 * name.length + 56;
    const text: Child = width > 28 && [name, hasRoom && [" ", html("small", {}, time)]];
    const title = `${name}: ${time}, ${percent(part.ns, typicalWall(this.data.report))}`;
    const [leaf] = part.leaves;
    const cell = button(text, click, {
      class: leaf ? `${leaf.group} ${leaf.kind}` : "module",
      style: `left:${left}px;width:${width - 1}px;top:${level * LEVEL_HEIGHT}px`,
      "data-row": part.row,
      "aria-label": title,
      tabindex: part === this.top ? 0 : -1,
      title,
    });
    this.cells.set(part, cell);
    let levels = level + 1;
    for (const child of part.children) {
      levels = Math.max(levels, this.place(child, left, level + 1, scale));
      left += child.ns * scale;
    }
    return levels;
  }

  private draw(): void {
    this.cells.clear();
    this.focused = this.top;
    const levels = this.place(this.top, 0, 0, this.width / this.top.ns);
    this.area.style.height = `${levels * LEVEL_HEIGHT}px`;
    fill(this.area, [...this.cells.values()]);
    const above = this.top.ancestry().slice(0, -1);
    fill(this.path, above.map((part) => button(part.name || "all", () => this.zoomTo(part))));
    this.markSelected();
  }
}

export function icicle(data: ReportData, selection: Selection): Child {
  if (!data.tree.slice(1).some((entry) => !entry.leaf)) return null;
  const {path, area} = new Icicle(data, selection);
  const help = note(
    "In the order of execution. Choose a module to zoom in, and the top one to zoom out. Arrow keys move.");
  return card("modules", "Modules", help, path, area);
}
