// The edges of the drawn graph. Each joins two parts of one module.
import {ReportData} from "../data";
import {Part, Tree} from "../tree";

export interface Edge {
  from: Part;
  to: Part;
  // Otherwise it only says that one ran after the other.
  isData: boolean;
}

type Link = [from: number, to: number, isData: boolean];

// Data flows on through the leaves that are not shown.
function linksOf({tree, flows}: ReportData, isShown: (entry: number) => boolean): Link[] {
  const MOST_PASSED_ON = 4;
  const inputs = new Map<number, number[]>();
  for (const [from, to] of flows) inputs.set(to, [...(inputs.get(to) ?? []), from]);
  const sources = new Map<number, number[]>();
  const links: Link[] = [];
  const leaves = tree.flatMap((entry, position) => (entry.leaf ? [position] : []));
  for (const leaf of leaves) {
    const read =
      [...new Set((inputs.get(leaf) ?? [])
                    .flatMap((from) => (isShown(from) ? [from] : sources.get(from) ?? [])))];
    if (!isShown(leaf))
      sources.set(leaf, read.sort((a, b) => b - a).slice(0, MOST_PASSED_ON));
    else
      links.push(...read.map((from): Link => [from, leaf, true]));
  }
  // A leaf of which no tensor is known stands between those that ran before and after it.
  const withData = new Set(flows.flat());
  const shown = leaves.filter(isShown);
  shown.slice(1).forEach((leaf, i) => {
    if (!withData.has(leaf) || !withData.has(shown[i])) links.push([shown[i], leaf, false]);
  });
  return links;
}

// Whether it leads from one block to another, which pooling would turn into a way back.
function crossesBlocks({tree}: ReportData, from: number, to: number): boolean {
  const path = (entry: number): number[] => {
    const {parent} = tree[entry];
    return parent === null ? [entry] : [...path(parent), entry];
  };
  const [a, b] = [path(from), path(to)];
  const level = a.findIndex((entry, i) => entry !== b[i]);
  const stem = (entry: number): unknown =>
    tree[entry].is_block && tree[entry].name.replace(/\d+$/, "*");
  return level >= 0 && Boolean(stem(a[level])) && stem(a[level]) === stem(b[level]);
}

// By the module that they lie in.
export function edgesOf(data: ReportData, tree: Tree, isPooled: boolean): Map<Part, Edge[]> {
  const edges = new Map<Part, Edge[]>();
  const withData = new Set(data.flows.flat());
  const lines = tree.parts.map((part) => (part.isLayer ? part.ancestry() : []));
  for (const [first, second, isData] of linksOf(
         data, (entry) => !tree.hidden.has(tree.parts[entry]))) {
    const [a, b] = [lines[first], lines[second]];
    const level = a.findIndex((part, i) => part !== b[i]);
    if (level < 0 || (isPooled && crossesBlocks(data, first, second))) continue;
    const [module, from, to] = [a[level - 1], a[level], b[level]];
    // Where data flows are known, order is shown only for the very layers that have none.
    const isOfLayer = (part: Part, entry: number): boolean => part.isLayer && !withData.has(entry);
    if (!isData && withData.size > 0 && !isOfLayer(from, first) && !isOfLayer(to, second)) continue;
    const known = edges.get(module) ?? [];
    const same = known.find((edge) => edge.from === from && edge.to === to);
    if (same)
      same.isData = same.isData || isData;
    else
      edges.set(module, [...known, {from, to, isData}]);
  }
  return edges;
}
