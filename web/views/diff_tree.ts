// Both sides of a comparison on one tree of modules.
import {Comparison} from "../data";
import {card, checkbox, Child, fill, html, note} from "../dom";
import {change, duration, growth} from "../format";
import {swatch} from "../groups";
import {plainBar} from "../ranked";
import {Selection} from "../selection";
import {firstUnfolded, hasBlocks, Part, Tree} from "../tree";

const FIRST_LINES = 24;

// How much its layers moved, whichever way.
function movement(part: Part): number {
  return part.isLayer ? Math.abs(part.bNs - part.ns) :
                        part.children.reduce((ns, child) => ns + movement(child), 0);
}

class DiffTree {
  readonly element = html("div");
  private tree: Tree;
  private unfolded = new Set<Part>();
  private lines = new Map<Part, HTMLElement>();

  constructor(private readonly comparison: Comparison, private readonly selection: Selection) {
    this.tree = this.build(true);
    this.draw();
    selection.watch(() => {
      for (const module of this.tree.holding(selection.row)
             .flatMap((part) => part.ancestry().slice(0, -1)))
        this.unfolded.add(module);
      this.draw();
    });
  }

  setPooling(pools: boolean): void {
    this.tree = this.build(pools);
    this.draw();
  }

  private build(pools: boolean): Tree {
    const tree = new Tree(this.comparison.tree, {pools, cutsLongLists: true});
    const moved = new Map(tree.root.all().map((part) => [part, movement(part)]));
    this.unfolded = firstUnfolded(tree.root, FIRST_LINES, (part) => moved.get(part) ?? 0);
    return tree;
  }

  private choose(part: Part): void {
    if (part.isLayer)
      this.selection.toggle(part.row);
    else if (!this.unfolded.delete(part))
      this.unfolded.add(part);
    this.draw();
    this.lines.get(part)?.focus({preventScroll: true});
  }

  private add(part: Part, depth: number, longest: number): void {
    const isOpen = this.unfolded.has(part);
    const [leaf] = part.leaves;
    const isSelected =
      this.selection.row !== null && part.leaves.some(({row}) => row === this.selection.row);
    const name = part.name + (part.blocks.length > 1 ? ` ×${part.blocks.length}` : "");
    const verdict = part.leaves.length === 1 && leaf.row !== null ?
      this.comparison.diff.rows[leaf.row].verdict :
      "";
    const line = html(
      "button", {
        type: "button",
        class: isSelected ? "both selected" : "both",
        title: name,
        "aria-expanded": leaf ? null : isOpen,
        click: () => this.choose(part)
      },
      html(
        "span", {class: "label", style: `padding-left:${12 * depth}px`},
        leaf     ? swatch(leaf.group) :
          isOpen ? "▾ " :
                   "▸ ",
        name),
      html(
        "span", {class: "sides"}, plainBar(part.ns, longest, "side-a"),
        plainBar(part.bNs, longest, "side-b")),
      html("span", {class: "number minor"}, duration(part.ns)),
      html("span", {class: "number minor"}, duration(part.bNs)),
      html("span", {class: "number"}, growth(part.bNs - part.ns)),
      html("span", {class: "number minor"}, change(part.ns > 0 ? part.bNs / part.ns : null)),
      html("span", {class: "note minor"}, verdict));
    this.lines.set(part, line);
    if (isOpen)
      for (const child of part.children) this.add(child, depth + 1, longest);
  }

  private draw(): void {
    const {children} = this.tree.root;
    this.lines = new Map();
    const longest = Math.max(...children.flatMap((part) => [part.ns, part.bNs]));
    for (const part of children) this.add(part, 0, longest);
    const titles = html(
      "div", {class: "both note"}, html("span"),
      html("span", {}, swatch("side-a"), "A ", swatch("side-b"), "B"),
      ["A", "B", "By", "Change"].map(
        (title) => html("span", {class: title === "By" ? "number" : "number minor"}, title)));
    fill(this.element, titles, [...this.lines.values()]);
  }
}

export function diffTree(comparison: Comparison, selection: Selection): Child {
  if (comparison.tree.length < 3) return null;
  const view = new DiffTree(comparison, selection);
  const help = note(
    "A module has the sum of its layers' times. Only single layers have a verdict, so a small difference in a sum may be noise.");
  const pooling = hasBlocks(comparison.tree) &&
    checkbox("Repeated blocks once", true, (isOn) => view.setPooling(isOn));
  return card(
    "tree", "A and B, module by module", help, html("div", {class: "controls"}, pooling),
    view.element);
}
