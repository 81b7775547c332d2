import {Maybe} from "./data";
import {button, Child, fill, html} from "./dom";

type Listener = (row: Maybe<number>) => void;

// The one row that is selected in every view.
export class Selection {
  row: Maybe<number> = null;
  private readonly listeners: Listener[] = [];

  set(row: Maybe<number>): void {
    if (row === this.row) return;
    this.row = row;
    for (const listener of this.listeners) listener(row);
  }

  toggle(row: Maybe<number>): void {
    this.set(row === this.row ? null : row);
  }

  watch(listener: Listener): void {
    this.listeners.push(listener);
  }

  // Keeps `selected` on the elements whose `data-row` is the row. Call the result after drawing.
  marks(container: Element): () => void {
    const mark = (): void => {
      for (const old of container.querySelectorAll(".selected")) {
        old.classList.remove("selected");
        old.removeAttribute("aria-current");
      }
      for (const now of container.querySelectorAll(`[data-row="${this.row}"]`)) {
        now.classList.add("selected");
        now.setAttribute("aria-current", "true");
      }
    };
    this.watch(mark);
    return mark;
  }
}

// It stays in sight, as the views are far apart.
export function selectionBar(
  selection: Selection,
  describe: (row: number) => Child,
  open: () => void,
  ): HTMLElement {
  const bar = html("div", {id: "selection", role: "status"});
  selection.watch((row) => {
    if (row === null)
      fill(bar);
    else {
      const clear = button("Clear", () => selection.set(null));
      fill(bar, html("span", {}, describe(row)), button("Details", open), clear);
    }
  });
  return bar;
}
