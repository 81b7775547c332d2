// Elements are made only here, and a string only ever becomes a text node.
import {Words} from "./data";

export type Child = Node|string|null|false|Child[];
type Value = string|number|boolean|null|((event: never) => void);
type Attributes = Record<string, Value>;

function flatten(child: Child): (Node|string)[] {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child === null || child === false ? [] : [child];
}

export function fill<T extends Element>(element: T, ...children: Child[]): T {
  element.replaceChildren();
  for (const child of flatten(children)) element.append(child);
  return element;
}

function build<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name, value as EventListener);
    else if (value !== null)
      element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag, attributes: Attributes = {}, ...children: Child[]): HTMLElementTagNameMap[Tag] {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(text: Child, click: () => void, more: Attributes = {}): HTMLButtonElement {
  return html("button", {type: "button", click, ...more}, text);
}

export function checkbox(text: string, isOn: boolean, set: (isOn: boolean) => void): HTMLElement {
  const change = (): void => set(box.checked);
  const box: HTMLInputElement =
    html("input", {type: "checkbox", checked: isOn ? "" : null, change});
  return html("label", {}, box, text);
}

// Filled when it is opened, as it can be long.
export function folded(summary: string, content: () => Child): HTMLElement {
  const details = html("details", {}, html("summary", {}, summary));
  details.addEventListener(
    "toggle", () => details.append(html("div", {}, content())), {once: true});
  return details;
}

export function card(id: string, title: string, ...children: Child[]): HTMLElement {
  const heading = html("h2", {id: `${id}-title`}, title);
  return html("section", {id, class: "card", "aria-labelledby": heading.id}, heading, children);
}

export function note(...children: Child[]): HTMLElement {
  return html("p", {class: "note"}, children);
}

// Those with no text are left out.
export function facts(words: Words): HTMLElement {
  const known = words.filter(([, text]) => text !== "");
  const pairs = known.map(([label, text]) => [html("dt", {}, label), html("dd", {}, text)]);
  return html("dl", {class: "facts"}, pairs);
}

export function plainTable(titles: string[], rows: string[][]): HTMLElement {
  const isUsed = titles.map((_, i) => rows.some((cells) => cells[i] !== ""));
  const line = (tag: "th"|"td", cells: string[]): HTMLElement =>
    html("tr", {}, cells.map((cell, i) => isUsed[i] && html(tag, {}, cell)));
  const head = html("thead", {}, line("th", titles));
  const body = html("tbody", {}, rows.map((cells) => line("td", cells)));
  return html("div", {class: "scrolls"}, html("table", {class: "plain"}, head, body));
}

export function warnings(texts: string[]): Child {
  const items = texts.map((text) => html("li", {}, html("b", {}, "Warning: "), text));
  return items.length > 0 && html("ul", {class: "warnings"}, items);
}

// Draws once the element has a width, and whenever that changes.
export function onWidth(element: HTMLElement, draw: (width: number) => void): HTMLElement {
  let width = 0;
  new ResizeObserver(() => {
    if (element.clientWidth === width || element.clientWidth === 0) return;
    width = element.clientWidth;
    requestAnimationFrame(() => draw(width));
  }).observe(element);
  return element;
}

export function onKeys(element: HTMLElement, actions: Record<string, () => void>): void {
  element.addEventListener("keydown", (event) => {
    if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
