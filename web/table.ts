// A table that sorts, searches, and opens its rows. It holds one page of them at a time.
import {Maybe} from "./data";
import {button, Child, fill, html} from "./dom";
import {count} from "./format";
import {Selection} from "./selection";

const PAGE_ROWS = 25;

export interface Column<T> {
  title: string;
  text: (row: T, position: number) => string;
  // A column without it sorts by its text.
  number?: (row: T, position: number) => Maybe<number>;
  // From 0 to 1.
  bar?: (row: T) => number;
  isName?: boolean;
  // What stands before a name.
  mark?: (position: number) => Child;
  // Left out on a narrow screen.
  isMinor?: boolean;
}

export interface TableContent<T> {
  rows: T[];
  columns: Column<T>[];
  searched: (row: T, position: number) => string;
  detail: (row: T, position: number) => Child;
}

export class Table<T> {
  readonly element: HTMLElement;
  private readonly columns: Column<T>[];
  private readonly headings: HTMLElement[];
  private readonly body = html("tbody");
  private readonly pager = html("div", {class: "controls"});
  private readonly search = html("input", {
    type: "search",
    placeholder: "Search names and types",
    "aria-label": "Search",
    input: () => this.arrange(),
  });
  private readonly opened = new Set<number>();
  private readonly mark: () => void;
  private texts: Maybe<string[]> = null;
  private sorted: Maybe<{by: Column<T>; way: number}> = null;
  private order: number[] = [];
  private page = 0;

  constructor(private readonly content: TableContent<T>, private readonly selection: Selection) {
    this.columns = content.columns.filter(
      (column) => column.isName || content.rows.some((row, i) => column.text(row, i) !== ""),
    );
    this.headings = this.columns.map((column) => {
      const sorter = button(column.title, () => this.sort(column));
      return html("th", {scope: "col", class: classOf(column)}, sorter);
    });
    const table = html("table", {class: "rows"}, html("thead", {}, html("tr", {}, this.headings)));
    table.append(this.body);
    const controls = html("div", {class: "controls apart"}, this.search, this.pager);
    this.element = html("div", {}, controls, html("div", {class: "scrolls"}, table));
    this.mark = selection.marks(this.body);
    selection.watch((row) => row !== null && this.turnTo(row));
    this.arrange();
  }

  openSelected(): void {
    const row = this.selection.row;
    if (row === null) return;
    this.opened.add(row);
    this.turnTo(row);
    this.draw();
    this.opener(row)?.focus({preventScroll: true});
    this.opener(row)?.scrollIntoView({block: "center"});
  }

  private opener(row: number): Maybe<HTMLElement> {
    return this.body.querySelector(`[data-row="${row}"] button`);
  }

  private turnTo(row: number): void {
    if (!this.order.includes(row)) {
      this.search.value = "";
      this.arrange();
    }
    const page = Math.floor(this.order.indexOf(row) / PAGE_ROWS);
    if (page !== this.page) this.draw(page);
  }

  private sort(by: Column<T>): void {
    const first = by.number && by.title !== "#" ? -1 : 1;
    const way = this.sorted?.by === by ? -this.sorted.way : first;
    this.sorted = {by, way};
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== by)
        heading.removeAttribute("aria-sort");
      else
        heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
    });
    this.arrange();
  }

  private arrange(): void {
    const {rows, searched} = this.content;
    this.order = rows.map((_, i) => i);
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length > 0) {
      const texts = (this.texts ??= rows.map((row, i) => searched(row, i).toLowerCase()));
      this.order = this.order.filter((i) => words.every((word) => texts[i].includes(word)));
    }
    if (this.sorted) this.order.sort(comparer(rows, this.sorted.by, this.sorted.way));
    this.draw(0);
  }

  private draw(page: number = this.page): void {
    this.page = page;
    const first = page * PAGE_ROWS;
    const shown = this.order.slice(first, first + PAGE_ROWS);
    fill(this.body, shown.map((position) => this.lines(position)));
    this.mark();

    const turner = (text: string, by: number, isPossible: boolean): HTMLElement => {
      const turn = (): void => {
        this.draw(page + by);
        const buttons = [...this.pager.querySelectorAll<HTMLElement>("button:enabled")];
        (buttons.find((one) => one.textContent === text) ?? buttons[0])?.focus();
      };
      return button(text, turn, {disabled: isPossible ? null : ""});
    };
    const all = count(this.order.length, "row");
    const isPaged = this.order.length > PAGE_ROWS;
    const range = isPaged ? `${first + 1}–${first + shown.length} of ${all}` : all;
    const hasMore = first + PAGE_ROWS < this.order.length;
    fill(
      this.pager,
      html("span", {class: "note", role: "status"}, range),
      isPaged && [turner("Previous", -1, page > 0), turner("Next", 1, hasMore)],
    );
  }

  private toggle(position: number): void {
    const wasOpen = this.opened.delete(position);
    if (!wasOpen) this.opened.add(position);
    this.selection.set(position);
    this.draw();
    this.opener(position)?.focus({preventScroll: true});
  }

  private lines(position: number): Child {
    const row = this.content.rows[position];
    const isOpen = this.opened.has(position);
    const cells = this.columns.map((column) => {
      const text = column.text(row, position);
      const opener = column.isName &&
        html("button", {"aria-expanded": isOpen}, column.mark?.(position) ?? null, text);
      const style = column.bar ? `--bar:${100 * column.bar(row)}%` : null;
      const title = column.isName || column.number ? null : text;
      return html("td", {class: classOf(column), style, title}, opener || text);
    });
    // Dragging over a name to copy it is no click.
    const click = (): unknown => getSelection()?.type === "Range" || this.toggle(position);
    const line = html("tr", {"data-row": position, click}, cells);
    if (!isOpen) return line;
    const detail = html("td", {colspan: cells.length}, this.content.detail(row, position));
    return [line, html("tr", {class: "detail"}, detail)];
  }
}

function classOf<T>(column: Column<T>): string {
  const {isName, number, bar, isMinor} = column;
  const classes = [isName && "name", number && "number", bar && "bar", isMinor && "minor"];
  return classes.filter(Boolean).join(" ");
}

// What is unknown comes last, whichever way.
function comparer<T>(rows: T[], by: Column<T>, way: number): (a: number, b: number) => number {
  const keys = rows.map((row, i) => (by.number ? by.number(row, i) : by.text(row, i) || null));
  const collator = new Intl.Collator("en", {numeric: true});
  return (a, b) => {
    const [x, y] = [keys[a], keys[b]];
    if (x === null || y === null) return Number(x === null) - Number(y === null);
    return way * (typeof x === "number" ? x - Number(y) : collator.compare(x, String(y)));
  };
}
