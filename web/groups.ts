// The groups of operators. Each has one colour in every view, which is the class of its name.
import {Child, html} from "./dom";

export const GROUPS: Record<string, string> = {
  matmul: "Matmul",
  convolution: "Convolution",
  attention: "Fused attention",
  normalization: "Norm and softmax",
  elementwise: "Elementwise",
  reduction: "Pooling and reduction",
  layout: "Layout, copies and casts",
  other: "Other",
};

// Time by group.
export type Mix = Map<string, number>;

export function addTo(mix: Mix, group: string, ns: number): void {
  mix.set(group, (mix.get(group) ?? 0) + ns);
}

export function inOrder(mix: Mix): [group: string, ns: number][] {
  return Object.keys(GROUPS).flatMap((group): [string, number][] => {
    const ns = mix.get(group) ?? 0;
    return ns > 0 ? [[group, ns]] : [];
  });
}

export function swatch(group: string): HTMLElement {
  return html("i", {class: `swatch ${group}`, title: GROUPS[group] ?? null});
}

// `whole` is the time that would fill it.
export function mixBar(mix: Mix, whole: number): HTMLElement {
  const segments = inOrder(mix).map(
    ([group, ns]) => html(
      "i",
      {class: group, title: GROUPS[group], style: `width:${(100 * ns) / Math.max(whole, 1)}%`}));
  return html("span", {class: "mix", "aria-hidden": true}, segments);
}

export function legend(groups: Iterable<string>, more: Child = null): HTMLElement {
  const used = new Set(groups);
  const keys = Object.entries(GROUPS)
                 .filter(([group]) => used.has(group))
                 .map(([group, name]) => html("span", {}, swatch(group), name));
  return html("div", {class: "controls note"}, keys, more);
}
