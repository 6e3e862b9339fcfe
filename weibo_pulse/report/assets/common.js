"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { topics, words } = data;
const Z95 = 1.96;
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const say = (key, value) => words[key].replace("{0}", value);
const count = (n) => n.toLocaleString("en-US");
const signed = (x) => (x === null ? "–" : (x >= 0.005 ? "+" : x <= -0.005 ? "−" : "") + Math.abs(x).toFixed(2));

/** Beijing time at a bin's start, which may be fractional, and back. */
const clock = (bin) => new Date(data.origin + bin * data.bin).toISOString().slice(0, 19).replace("T", " ");
const minute = (bin) => clock(bin).slice(0, 16);
const stamp = (bin) => `${clock(bin)}+08:00`;

function download(name, href) {
  Object.assign(document.createElement("a"), { download: name, href }).click();
}

const fileOf = (text, type) => URL.createObjectURL(new Blob([text], { type }));

/** Excel needs the byte-order mark for Chinese, and would run a text that begins like a formula. */
function downloadCsv(name, rows) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  download(name, fileOf(`\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`, "text/csv"));
}

function onSave(section, ending, save) {
  $(`#${section} [data-save=${ending}]`).onclick = () => save(`${section}.${ending}`);
}

onSave("turning", "csv", (name) =>
  downloadCsv(name, [
    ["topic", "kind", "rank", "start", "detected_at", "end", "before", "after", "n"],
    ...topics.flatMap((topic) =>
      topic.points.map((p) => [
        topic.name, p.kind, p.rank, ...[p.start, p.detected_at, p.end].map(stamp), p.before, p.after, p.n,
      ]),
    ),
  ]),
);
