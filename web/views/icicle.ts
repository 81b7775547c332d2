// The module tree, each part as wide as its time.
import {Maybe, ReportData, typicalWall} from "../data";
import {button, card, Child, fill, html, note, onKeys, onWidth} from "../dom";
import {duration, percent} from "../format";
import {Selection} from "../selection";

const LEVEL_HEIGHT = 27;
const MOST_LEVELS = 9;
const NARROWEST = 2;

class Icicle {
  readonly path = html("div", {class: "controls path"});
  readonly area = html("div", {class: "icicle", role: "group", "aria-label": "Module tree"});
  private readonly children: number[][];
  private readonly cells = new Map<number, HTMLElement>();
  private width = 0;
  private top = 0;
  private focused = 0;

  constructor(private readonly data: ReportData, private readonly selection: Selection) {
    const {modules} = data;
    this.children = modules.map(() => []);
    modules.forEach(({parent}, i) => parent !== null && this.children[parent].push(i));
    for (const all of this.children)
      all.sort((a, b) => modules[b].typical_ns - modules[a].typical_ns);
    onWidth(this.area, (width) => {
      this.width = width;
      this.draw();
    });
    onKeys(this.area, {
      ArrowUp: () => this.focus(modules[this.focused].parent),
      ArrowDown: () => this.focus(this.children[this.focused][0]),
      ArrowLeft: () => this.focus(this.sibling(-1)),
      ArrowRight: () => this.focus(this.sibling(1)),
    });
    selection.watch(() => this.markSelected());
  }

  private sibling(offset: number): Maybe<number> {
    const parent = this.data.modules[this.focused].parent;
    const siblings = parent === null ? [] : this.children[parent];
    return siblings[siblings.indexOf(this.focused) + offset] ?? null;
  }

  private focus(module: Maybe<number>|undefined): void {
    const cell = this.cells.get(module ?? -1);
    if (!cell) return;
    this.cells.get(this.focused)?.setAttribute("tabindex", "-1");
    this.focused = module ?? 0;
    cell.setAttribute("tabindex", "0");
    cell.focus({preventScroll: true});
  }

  private zoomTo(module: number): void {
    this.top = module;
    this.draw();
    this.focus(module);
  }

  private ancestry(module: number): number[] {
    const {parent} = this.data.modules[module];
    return parent === null ? [module] : [...this.ancestry(parent), module];
  }

  // A layer too narrow to draw is shown by the modules that it lies in.
  private markSelected(): void {
    const {row} = this.selection;
    const leaves =
      this.data.modules.flatMap((one, i) => (row !== null && one.row === row ? [i] : []));
    const holders = new Set(leaves.flatMap((leaf) => this.ancestry(leaf).slice(0, -1)));
    for (const [module, cell] of this.cells) {
      cell.classList.toggle("selected", row !== null && this.data.modules[module].row === row);
      cell.classList.toggle("holds", holders.has(module));
    }
  }

  private nameOf(module: number): string {
    return this.data.modules[module].name || "all";
  }

  private place(module: number, left: number, level: number, scale: number): number {
    const {modules, report} = this.data;
    const {row, parent, typical_ns} = modules[module];
    const width = typical_ns * scale;
    if (!(width >= NARROWEST) || level === MOST_LEVELS) return level;
    const time = duration(typical_ns);
    const name = this.nameOf(module);
    const click = (): void => {
      if (row === null) return this.zoomTo(module === this.top ? parent ?? 0 : module);
      this.selection.toggle(row);
      return this.focus(module);
    };
    const hasRoom = width > 8 * name.length + 56;
    const text: Child = width > 28 && [name, hasRoom && [" ", html("small", {}, time)]];
    const title = `${name}: ${time}, ${percent(typical_ns, typicalWall(report))}`;
    const cell = button(text, click, {
      class: row === null ? "module" : report.rows[row].kind,
      style: `left:${left}px;width:${width - 1}px;top:${level * LEVEL_HEIGHT}px`,
      "data-row": row,
      "aria-label": title,
      tabindex: module === this.top ? 0 : -1,
      title,
    });
    this.cells.set(module, cell);
    let levels = level + 1;
    for (const child of this.children[module]) {
      levels = Math.max(levels, this.place(child, left, level + 1, scale));
      left += modules[child].typical_ns * scale;
    }
    return levels;
  }

  private draw(): void {
    this.cells.clear();
    this.focused = this.top;
    const levels = this.place(this.top, 0, 0, this.width / this.data.modules[this.top].typical_ns);
    this.area.style.height = `${levels * LEVEL_HEIGHT}px`;
    fill(this.area, [...this.cells.values()]);
    const above = this.ancestry(this.top).slice(0, -1);
    fill(this.path, above.map((module) => button(this.nameOf(module), () => this.zoomTo(module))));
    this.markSelected();
  }
}

export function icicle(data: ReportData, selection: Selection): Child {
  if (data.modules.length === 0) return null;
  const {path, area} = new Icicle(data, selection);
  const help = note("Choose a module to zoom in, and the top one to zoom out. Arrow keys move.");
  return card("modules", "Modules", help, path, area);
}
