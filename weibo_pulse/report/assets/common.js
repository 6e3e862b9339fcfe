"use strict";

// Throughout these scripts, a time is a number of 12-minute bins. It may be fractional.
const data = JSON.parse(document.getElementById("data").textContent);
const { topics, words } = data;
const HOUR = 5;
const DAY = 120;
const several = topics.length > 1;

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const say = (key, ...blanks) => words[key].replace(/\{(\d)\}/g, (_, place) => blanks[place]);
const count = (n) => n.toLocaleString("en-US");
const plusMinus = (margin) => (margin === null ? "–" : Math.max(margin, 0.01).toFixed(2));

/** Never 0% or 100% by rounding. */
function percent(share) {
  if (share === null) return "–";
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

function signed(value) {
  if (value === null) return "–";
  const size = Math.abs(value).toFixed(2);
  return size === "0.00" ? size : (value > 0 ? "+" : "−") + size;
}

const withMargin = (row) => signed(row.score_mean) + (row.margin_95 === null ? "" : ` ± ${plusMinus(row.margin_95)}`);

/** Beijing time, whatever the reader's zone. */
const clock = (time) => new Date(Math.round(data.origin + time * data.bin)).toISOString().replace("T", " ");
const dateOf = (time) => clock(time).slice(0, 10);
const minuteOf = (time) => clock(time).slice(0, 16);
const stamp = (time) => `${clock(time).slice(0, 19)}+08:00`;
const timeOf = (date) => (Date.parse(`${date}T00:00Z`) - data.origin) / data.bin;

/** The dates that `[start, end)` covers, with the time of day where it is not whole days. */
function covered(start, end) {
  if (start % DAY === 0 && end % DAY === 0) {
    return end - start === DAY ? dateOf(start) : say("from_to", dateOf(start), dateOf(end - 1));
  }
  const endsThatDay = dateOf(start) === dateOf(end - 1);
  return say("from_to", minuteOf(start), endsThatDay ? minuteOf(end).slice(11).replace("00:00", "24:00") : minuteOf(end));
}

function lasting(bins) {
  if (bins % DAY === 0) return say("days", bins / DAY);
  return bins >= HOUR ? say("hours", bins / HOUR) : say("minutes", 12 * bins);
}

/** One row of a set of columns. A column that was left out is null. */
const FIGURES = ["n", "n_scored", "score_mean", "score_stderr", "margin_95"];
const SHARES = data.emotions.map((emotion) => `${emotion}_share`);
const rowOf = (columns, place, names) => Object.fromEntries(names.map((name) => [name, columns[name]?.[place] ?? null]));
const emotionsOf = (row) =>
  data.emotions.filter((name) => row[`${name}_share`] !== null).map((name) => `${words[name]} ${percent(row[`${name}_share`])}`);

/** Add an element. Text is always set as text, and never read as markup. */
function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function newPicture(width) {
  const picture = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const attributes = { width, "font-family": style.fontFamily, "font-size": 12, fill: colour("quiet") };
  for (const [name, value] of Object.entries(attributes)) picture.setAttribute(name, value);
  return picture;
}

function setHeight(picture, height) {
  picture.setAttribute("height", height);
  picture.setAttribute("viewBox", `0 0 ${picture.getAttribute("width")} ${height}`);
}

const ruler = document.createElement("canvas").getContext("2d");
function widthOf(text, size = 12) {
  ruler.font = `${size}px ${style.fontFamily}`;
  return ruler.measureText(text).width;
}

/** Add text in as many lines as it needs, and return the height at which it ends. */
function addParagraph(picture, text, top, size, attributes = {}) {
  const room = 0.94 * (picture.getAttribute("width") - 16);
  const lines = [""];
  for (const piece of text.match(/[!-~]{1,40}\s*|./gsu) ?? []) {
    if (widthOf(lines.at(-1) + piece, size) > room) lines.push("");
    lines[lines.length - 1] += piece;
  }
  for (const line of lines) add(picture, "text", { x: 8, y: (top += 1.4 * size), "font-size": size, ...attributes }, line);
  return top + 4;
}

/** What a picture needs in order to stand alone: whose comments it shows, and of when. */
function addCaption(picture, title, start, end) {
  add(picture, "rect", { width: "100%", height: "100%", fill: "#fff" });
  const bottom = addParagraph(picture, title, 4, 16, { fill: colour("ink"), "font-weight": 600 });
  return addParagraph(picture, describePeriod(start, end), bottom, 12);
}

const describePeriod = (start, end) => [say("in_beijing", covered(start, end)), data.selection].filter(Boolean).join(" · ");

function fileName(subjects, what, start, end) {
  const subject = subjects.map(({ name }) => name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 24)).join("+");
  const [first, last] = [start, end].map((time) => minuteOf(time).replace(":", "").replace(" ", "T").replace("T0000", ""));
  return `${subject}_${what}_${first}_${last}`.replace(/^-+/, "");
}

function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { download: name, href }).click();
}

const savePicture = (name, picture) => download(`${name}.svg`, new XMLSerializer().serializeToString(picture), "image/svg+xml");

/** Excel needs the byte-order mark for Chinese, and would run a text that begins like a formula. */
function saveTable(name, columns, rows) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  if (data.selection) columns = [...columns, "selection"];
  const lines = [columns, ...rows.map((row) => columns.map((column) => ({ ...row, selection: data.selection })[column]))];
  download(`${name}.csv`, `\ufeff${lines.map((line) => line.map(cell).join(",")).join("\r\n")}\r\n`, "text/csv");
}

function onSave(section, ending, save) {
  $(`#${section} [data-save=${ending}]`).onclick = save;
}

/** Call `redraw` now, and whenever the element's width changes. */
function keepFitting(element, redraw) {
  let width = element.clientWidth;
  redraw();
  new ResizeObserver(() => {
    if (element.clientWidth === width || !element.clientWidth) return;
    width = element.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(element);
}

/** Let a date be typed or picked. One outside `[start, end)`, as a half-typed year is, goes nowhere. */
function onDate(input, [start, end], go) {
  Object.assign(input, { min: dateOf(start), max: dateOf(end - 1) });
  input.oninput = () => input.value && input.validity.valid && go(timeOf(input.value));
}
