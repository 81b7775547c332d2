// A model's modules and layers as the views draw them, with or without its repeated blocks pooled.
import {Leaf, Maybe, TreeEntry} from "./data";
import {addTo, Mix} from "./groups";

// More than these side by side cannot be read, so they are cut into stretches.
const MOST_CHILDREN = 28;
const STRETCH = 12;
const SMALL_SHARE = 0.002;

export class Part {
  parent: Maybe<Part> = null;
  children: Part[] = [];
  // None for a module. Pooling gives a layer one for each block.
  readonly leaves: Leaf[] = [];
  // The names of the blocks that it pools.
  readonly blocks: string[] = [];
  readonly mix: Mix = new Map();
  ns = 0;
  bNs = 0;
  hasModulesName = false;

  constructor(public name: string) {}

  get isLayer(): boolean {
    return this.leaves.length > 0;
  }

  // Of a layer: that of its costliest block.
  get row(): Maybe<number> {
    return this.isLayer ? this.leaves.reduce((a, b) => (b.ns > a.ns ? b : a)).row : null;
  }

  ancestry(): Part[] {
    return [...(this.parent?.ancestry() ?? []), this];
  }

  all(found: Part[] = []): Part[] {
    found.push(this);
    for (const child of this.children) child.all(found);
    return found;
  }

  adopt(children: Part[]): Part {
    this.children = children;
    for (const child of children) child.parent = this;
    return this;
  }
}

function nameOfPool(blocks: string[]): string {
  const numbers = blocks.map((name) => Number(/\d+$/.exec(name)?.[0]));
  return `${blocks[0].replace(/\d+$/, "")}${Math.min(...numbers)}–${Math.max(...numbers)}`;
}

// "encoder" with nothing but "layer" in it becomes "encoder.layer". A module of one layer becomes
// that layer, under the module's name.
function shorten(part: Part): Part {
  if (part.blocks.length > 1) part.name = nameOfPool(part.blocks);
  part.adopt(part.children.map(shorten));
  const [only] = part.children;
  if (part.parent === null || part.children.length !== 1 || part.blocks.length > 1) return part;
  only.name = only.isLayer && !only.hasModulesName ? part.name : `${part.name}.${only.name}`;
  only.hasModulesName = true;
  return only;
}

function inStretches(parts: Part[]): Part[] {
  if (parts.length <= MOST_CHILDREN) return parts;
  const size = Math.ceil(parts.length / Math.ceil(parts.length / STRETCH));
  const stretches = [];
  for (let first = 0; first < parts.length; first += size) {
    const members = parts.slice(first, first + size);
    const [from, to] =
      [members[0].name.split(" … ")[0], members[members.length - 1].name.split(" … ").pop()];
    stretches.push(
      members.length === 1 ? members[0] : summed(new Part(`${from} … ${to}`).adopt(members)));
  }
  return inStretches(stretches);
}

// Of its leaves, and of its children as they stand.
function summed(part: Part): Part {
  for (const {group, ns, b_ns} of part.leaves) {
    addTo(part.mix, group, ns);
    part.ns += ns;
    part.bNs += b_ns ?? 0;
  }
  for (const child of part.children) {
    for (const [group, ns] of child.mix) addTo(part.mix, group, ns);
    part.ns += child.ns;
    part.bNs += child.bNs;
  }
  return part;
}

export interface TreeOptions {
  pools: boolean;
  cutsLongLists: boolean;
  hidesSmall?: boolean;
}

export class Tree {
  readonly root: Part;
  // Small layers that are left out. Their time is still in their modules'.
  readonly hidden: Set<Part>;
  // What each leaf's entry has become.
  readonly parts: Part[] = [];

  constructor(entries: TreeEntry[], {pools, cutsLongLists, hidesSmall}: TreeOptions) {
    const known = new Map<Part, Map<string, Part>>();
    const uses = new Map<string, number>();
    entries.forEach(({name, parent, is_block, leaf}, position) => {
      if (parent === null) return void this.parts.push(new Part(name));
      // An exporter may number its layers through all blocks, so they go by their type and place.
      const use = `${parent} ${leaf?.kind} ${leaf?.type}`;
      uses.set(use, (uses.get(use) ?? 0) + 1);
      const pooled = leaf ? `leaf ${leaf.kind} ${leaf.type} ${uses.get(use)}` :
                            `module ${is_block ? name.replace(/\d+$/, "*") : name}`;
      const key = pools ? pooled : String(position);
      const above = this.parts[parent];
      const siblings = known.get(above) ?? new Map<string, Part>();
      const part = siblings.get(key) ?? new Part(name);
      if (!siblings.has(key)) {
        known.set(above, siblings.set(key, part));
        above.children.push(part);
        part.parent = above;
      }
      if (leaf) part.leaves.push(leaf);
      if (is_block && !part.blocks.includes(name)) part.blocks.push(name);
      return void this.parts.push(part);
    });
    this.root = shorten(this.parts[0]);
    const inwards = this.root.all();
    const outwards = [...inwards].reverse();
    outwards.forEach(summed);
    const layers = inwards.filter((part) => part.isLayer);
    // In a model of very many layers, all may be small.
    const least = this.root.ns * Math.min(SMALL_SHARE, 0.5 / layers.length);
    this.hidden = new Set(hidesSmall ? layers.filter((part) => part.ns < least) : []);
    for (const part of outwards) {
      const kept = part.children.filter(
        (child) => child.isLayer ? !this.hidden.has(child) : child.children.length > 0);
      part.adopt(cutsLongLists ? inStretches(kept) : kept);
    }
  }

  holding(row: Maybe<number>): Part[] {
    return row === null ?
      [] :
      this.root.all().filter((part) => part.leaves.some((leaf) => leaf.row === row));
  }
}

export function hasBlocks(entries: TreeEntry[]): boolean {
  return entries.some((entry) => entry.is_block);
}

// Unfolds the modules that weigh most, for as long as about so many parts are in sight.
export function firstUnfolded(
  root: Part, budget: number, weigh: (part: Part) => number): Set<Part> {
  const unfolded = new Set<Part>();
  const waiting = [root];
  for (let shown = 0; waiting.length > 0;) {
    const [next] = waiting.sort((a, b) => weigh(b) - weigh(a)).splice(0, 1);
    if (next !== root && shown + next.children.length > budget) continue;
    unfolded.add(next);
    shown += next.children.length;
    waiting.push(...next.children.filter(
      (child) => child.children.length > 1 && weigh(child) > 0.05 * weigh(root)));
  }
  return unfolded;
}
