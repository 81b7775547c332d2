import {PageData, readData, ReportData} from "./data";
import {Child, fill, html, note} from "./dom";
import {Selection} from "./selection";
import {themeSwitch} from "./theme";
import {diffView} from "./views/diff";
import {reportView} from "./views/report";

function titleOf({title, phase}: ReportData): string {
  return [title || "Profile", phase].filter(Boolean).join(", ");
}

function draw({version, reports = [], comparison}: PageData): void {
  const heading = html("h1");
  const main = html("main");
  let selection = new Selection();
  const show = (title: string, view: () => Child): void => {
    selection = new Selection();
    document.title = `${title} · opline`;
    fill(heading, title);
    fill(main, view());
  };
  const showReport = (data: ReportData): void =>
    show(titleOf(data), () => reportView(data, selection));
  const chooser =
    html(
      "select",
      {"aria-label": "Model and phase", change: () => showReport(reports[chooser.selectedIndex])},
      reports.map((data) => html("option", {}, titleOf(data))),
      ) as HTMLSelectElement;
  const header =
    html("header", {class: "controls"}, heading, reports.length > 1 && chooser, themeSwitch());
  document.body.append(header, main, html("footer", {}, note(`Made by opline ${version}`)));
  document.addEventListener("keydown", (event) => event.key === "Escape" && selection.set(null));
  if (!comparison) return showReport(reports[0]);
  const {a, b} = comparison.diff;
  return show(`${a.model || "A"} against ${b.model || "B"}`, () => diffView(comparison, selection));
}

readData().then(draw, (error: unknown) => {
  const remedy = "Copy the whole file again, or open it in a browser of 2023 or later.";
  document.body.append(html("p", {}, `This report cannot be read (${error}). ${remedy}`));
});
