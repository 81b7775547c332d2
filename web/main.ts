import {PageData, readData, ReportData} from "./data";
import {Child, fill, html, note} from "./dom";
import {Selection} from "./selection";
import {themeSwitch} from "./theme";
import {diffView} from "./views/diff";
import {chooser, pipeline, titleOf} from "./views/program";
import {reportView} from "./views/report";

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
  const showReport = (data: ReportData): void => show(
    titleOf(data),
    () => [chooser(reports, data, choose), reportView(data, selection, pipeline(reports))]);
  const choose = (data: ReportData): void => {
    showReport(data);
    main.querySelector<HTMLElement>(".tabs [aria-pressed=true]")?.focus();
  };
  const header = html("header", {class: "controls"}, heading, themeSwitch());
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
