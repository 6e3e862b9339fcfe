// Draws the timeline as SVG: panels for mood, emotions, heat and coverage above one axis of time.

const MARGIN = { left: 40, right: 10 };
const PIXELS_A_BIN = 2.2; // the chart draws the finest level that leaves each bin so many
const THIN = 5; // a bin with fewer scores is a dot, off the line
const COLUMNS = [...FIGURES, "rule_mean", ...SHARES, "seen_share", "n_curated"];
const DASHES = ["6 3", "2 3", "10 3 2 3", "1 5", "12 6", "4 6"];

/** A line for each topic, and one for each of its groups. */
const lines = topics.flatMap((topic, index) => {
  const tint = colour(`topic-${index}`);
  const groups = topic.groups.map(({ name, label, levels }, place) => ({
    key: `group ${index} ${place}`,
    name: `${several ? `${topic.name}: ` : ""}${data.by} = ${label}`,
    tint: several ? tint : colour(`topic-${place + 1}`),
    dash: several ? DASHES[place] : "none",
    topic, group: name, levels,
  }));
  const name = several ? topic.name : groups.length ? words.all_comments : words.mood;
  return [{ key: `topic ${index}`, name, tint, dash: "none", topic, group: null, levels: topic.levels }, ...groups];
});

for (const level of lines.flatMap((line) => line.levels)) {
  let number = 0;
  level.places = new Map(level.steps.map((step, place) => [(number += step), place]));
}

const has = (topic, column) => topic.levels[0].columns[column]?.some((value) => value !== null) ?? false;
const hasCurated = (topic) => topic.levels[0].columns.n_curated?.some(Boolean) ?? false;
const hasStatus = (topic, status) => topic.levels.some(({ columns }) => columns.status?.includes(data.statuses.indexOf(status)));

/** The entries of the key. Each can be switched off. */
const entries = [
  ...lines.map((line) => ({ ...line, shape: "line" })),
  { key: "rule", name: words.rule, tint: colour("rule"), shape: "line" },
  topics.some((topic) => topic.forecast) && { key: "forecast", name: words.forecast_band, tint: colour("topic-0"), shape: "line", dash: "3 3" },
  ...data.emotions.map((name) => topics.some((topic) => has(topic, `${name}_share`)) && { key: name, name: words[name], tint: colour(name) }),
  topics.some((topic) => has(topic, "seen_share")) && { key: "seen", name: words.seen, tint: colour("quiet"), shape: "line" },
  topics.some(hasCurated) && { key: "curated", name: words.curated, tint: colour("curated") },
  topics.some((topic) => hasStatus(topic, "partial")) && { key: "partial", name: words.partial_key, tint: colour("partial") },
  topics.some(({ levels, span }) => levels[0].steps.length < span[1] - span[0]) && { key: "missing", name: words.missing_key, tint: colour("missing") },
].filter(Boolean);

function addSwatch(parent, { shape, tint, dash = "none" }, x, y) {
  if (shape === "line") add(parent, "path", { d: `M${x} ${y}h18`, stroke: tint, "stroke-width": 2.5, "stroke-dasharray": dash });
  else add(parent, "rect", { x: x + 4, y: y - 6, width: 12, height: 12, rx: 2, fill: tint });
}

/** The length of the bins that a chart of this width draws. Groups have fewer comments, and get longer bins. */
function binSize(view, width) {
  const room = (width - MARGIN.left - MARGIN.right) / PIXELS_A_BIN / (lines.length > topics.length ? 2 : 1);
  const sizes = lines[0].levels.map(({ size }) => size);
  return sizes.find((size) => (view[1] - view[0]) / size <= room) ?? sizes.at(-1);
}

/** A line's bins that touch `[start, end)`, with the missing ones. They are cut down to the topic's own dates. */
function binsOf(line, size, start, end) {
  const { columns, places } = line.levels.find((level) => level.size === size);
  const [first, stop] = line.topic.span;
  const bins = [];
  if (start >= stop || end <= first) return bins;
  for (let number = Math.floor(Math.max(start, first) / size); number * size < Math.min(end, stop); number++) {
    const place = places.get(number);
    const bin = { start: Math.max(number * size, first), end: Math.min((number + 1) * size, stop) };
    const status = data.statuses[columns.status?.[place] ?? 0];
    bins.push({ ...bin, middle: (bin.start + bin.end) / 2, status, ...rowOf(columns, place, COLUMNS) });
  }
  return bins;
}

function forecastBins({ forecast }) {
  return (forecast?.forecast ?? []).map((value, place) => {
    const start = forecast.first + place;
    return { start, middle: start + 0.5, end: start + 1, forecast: value, lower: forecast.lower[place], upper: forecast.upper[place] };
  });
}

/** The runs of consecutive bins that pass a test. */
function runs(bins, wanted) {
  const found = [];
  bins.forEach((bin, place) => {
    if (!wanted(bin)) return;
    if (place && wanted(bins[place - 1])) found.at(-1).push(bin);
    else found.push([bin]);
  });
  return found;
}

// The points of a run, as [time, value]: through the bins' middles, or level across each bin.
const curve = (run, value) => [[run[0].start, value(run[0])], ...run.map((bin) => [bin.middle, value(bin)]), [run.at(-1).end, value(run.at(-1))]];
const stairs = (run, value) => run.flatMap((bin) => [[bin.start, value(bin)], [bin.end, value(bin)]]);
const band = (along, run, low, high) => [...along(run, low), ...along(run, high).reverse()];

/** Round times for the axis, each with a label and what to write under it where that changes. */
function ticks([start, end], most) {
  const step = [1, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 3 * DAY, 7 * DAY, 14 * DAY].find((step) => (end - start) / step <= most);
  const found = [];
  if (step) {
    for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
      const text = minuteOf(time);
      found.push(step < DAY ? { time, label: text.slice(11), under: text.slice(0, 10) } : { time, label: text.slice(5, 10), under: text.slice(0, 4) });
    }
    return found;
  }
  const months = [1, 2, 3, 6, 12, 24, 60].find((months) => (end - start) / (30 * DAY * months) <= most) ?? 120;
  for (let month = Number(dateOf(start).slice(0, 4)) * 12; ; month += months) {
    const label = `${Math.floor(month / 12)}-${String((month % 12) + 1).padStart(2, "0")}`;
    const time = timeOf(`${label}-01`);
    if (time > end) return found;
    if (time >= start) found.push({ time, label, under: "" });
  }
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((multiple) => multiple * unit >= value);
}

class Chart {
  /** `state` has the `view`, the keys that are `hidden`, and the `selected` turning point. */
  constructor(width, size, state, isStandalone) {
    Object.assign(this, state, { width, size, picture: newPicture(width), bottom: 0, isNarrow: width < 520 });
    this.shown = lines
      .filter((line) => !this.hidden.has(line.key))
      .map((line) => ({ ...line, bins: binsOf(line, size, this.view[0] - size, this.view[1] + size) }));
    this.wholes = this.shown.filter((line) => line.group === null);
    this.topics = topics.filter((topic) => this.shown.some((line) => line.topic === topic));

    if (isStandalone) this.bottom = addCaption(this.picture, say("timeline_of", this.topics.map(({ name }) => name).join(" · ")), ...this.view);
    this.behind = add(this.picture, "g");
    this.drawMood();
    for (const line of this.wholes) if (has(line.topic, SHARES[0])) this.drawEmotions(line);
    this.drawHeat();
    this.drawSeen();
    this.floor = this.bottom;
    this.drawGaps();
    this.drawStretches();
    this.drawAxis();
    this.drawEvents();
    if (isStandalone) this.drawKey();
    setHeight(this.picture, this.bottom);
  }

  x(time) {
    return MARGIN.left + ((time - this.view[0]) / (this.view[1] - this.view[0])) * (this.width - MARGIN.left - MARGIN.right);
  }

  timeAt(x) {
    return this.view[0] + ((x - MARGIN.left) / (this.width - MARGIN.left - MARGIN.right)) * (this.view[1] - this.view[0]);
  }

  isInView(time) {
    return time >= this.view[0] && time < this.view[1];
  }

  /** Add a panel below the last, with marks for the turning points of a kind, and return its drawing tools. */
  panel(name, title, height, [low, high], labels, kind) {
    add(this.picture, "text", { x: MARGIN.left, y: this.bottom + 18, fill: colour("ink"), "font-weight": 600 }, title);
    const marks = this.placeMarks(kind);
    const marksTop = this.bottom + 24;
    const top = marksTop + 21 * Math.max(0, ...marks.map(({ row }) => row + 1)) + 2;
    const y = (value) => top + ((high - value) / (high - low)) * height;
    const width = this.width - MARGIN.left - MARGIN.right;
    this.ceiling ??= top;
    this.bottom = top + height;
    for (const [value, label] of labels) {
      add(this.behind, "path", { d: `M${MARGIN.left} ${y(value)}h${width}`, stroke: colour(value ? "line" : "neutral") });
      add(this.picture, "text", { x: MARGIN.left - 5, y: y(value) + 4, "text-anchor": "end", "font-size": 11 }, label);
    }
    const frame = [MARGIN.left, top - 2, width, height + 4]; // an inner picture clips what is drawn in it
    const area = add(this.picture, "svg", { "data-panel": name, x: frame[0], y: frame[1], width, height: frame[3], viewBox: frame.join(" ") });
    for (const mark of marks) this.drawMark(mark, marksTop + 21 * mark.row);
    const path = (shapes, attributes) => {
      const d = shapes.map((points) => `M${points.map(([time, value]) => `${this.x(time).toFixed(1)} ${y(value).toFixed(1)}`).join("L")}`).join("");
      if (d) add(area, "path", { d, fill: "none", "stroke-linejoin": "round", ...attributes });
    };
    return { area, y, path };
  }

  drawMood() {
    const labels = [[-1, "−1"], [-0.5, "−0.5"], [0, "0"], [0.5, "+0.5"], [1, "+1"]];
    const spare = this.wholes.some(({ topic }) => has(topic, SHARES[0])) ? 0 : 60; // the room of the emotions
    const height = (this.isNarrow ? 120 : 160) + spare;
    this.mood = this.panel("mood", words.mood, height, [-1, 1], labels, "mood");
    const { area, y, path } = this.mood;
    const low = (bin) => Math.max(bin.score_mean - bin.margin_95, -1);
    const high = (bin) => Math.min(bin.score_mean + bin.margin_95, 1);
    const isRoomy = this.x(this.size) - this.x(0) > 8;
    for (const { key, bins, tint, dash, group } of this.shown) {
      const sure = runs(bins, (bin) => bin.n_scored >= THIN);
      path(sure.map((run) => band(curve, run, low, high)), { fill: tint, opacity: this.shown.length > 2 ? 0.07 : 0.16 });
      if (group === null && !this.hidden.has("rule")) {
        path(sure.map((run) => curve(run, (bin) => bin.rule_mean)), { "data-line": "rule", stroke: colour("rule") });
      }
      path(sure.map((run) => curve(run, (bin) => bin.score_mean)), { "data-line": key, stroke: tint, "stroke-width": 1.6, "stroke-dasharray": dash });
      for (const bin of bins.filter((bin) => bin.n_scored && (isRoomy || bin.n_scored < THIN))) {
        const look = bin.n_scored < THIN ? { r: 1.4, opacity: 0.35 } : { r: 2.2 };
        add(area, "circle", { cx: this.x(bin.middle), cy: y(bin.score_mean), fill: tint, ...look });
      }
    }
    for (const { topic, tint } of this.hidden.has("forecast") ? [] : this.wholes.filter((line) => line.topic.forecast)) {
      const run = forecastBins(topic);
      path([band(curve, run, (bin) => bin.lower, (bin) => bin.upper)], { fill: tint, opacity: 0.09 });
      path([curve(run, (bin) => bin.forecast)], { "data-line": "forecast", stroke: tint, "stroke-width": 1.6, "stroke-dasharray": "3 3" });
    }
  }

  /** The positive emotions are stacked upwards from 0, and the negative ones downwards. */
  drawEmotions({ topic, bins }) {
    const stacks = [[1, ["joy", "support"]], [-1, ["anger", "sadness", "fear"]]];
    if (data.emotions.every((name) => this.hidden.has(name))) return;
    const title = several ? say("emotions_of", topic.name) : words.emotions;
    const { path } = this.panel("emotions", title, this.isNarrow ? 56 : 76, [-1, 1], [[-1, "100%"], [0, "0"], [1, "100%"]]);
    const known = runs(bins, (bin) => bin[SHARES[0]] !== null);
    for (const [direction, names] of stacks) {
      names.filter((name) => !this.hidden.has(name)).forEach((name, place, stacked) => {
        const upTo = (layers) => (bin) => direction * stacked.slice(0, layers).reduce((sum, each) => sum + bin[`${each}_share`], 0);
        path(known.map((run) => band(stairs, run, upTo(place), upTo(place + 1))), { "data-line": name, fill: colour(name) });
      });
    }
  }

  /** A quiet stretch is a line at 0, and a missing one has no line. Beneath, a strip shows where a topic is partial. */
  drawHeat() {
    const counted = this.wholes.length ? this.wholes : this.shown;
    const most = roundUp(counted.flatMap(({ bins }) => bins).reduce((most, { n }) => Math.max(most, n), 4));
    const labels = [[0, "0"], [most, most >= 1000 ? `${most / 1000}k` : most]];
    const { path } = this.panel("heat", say("heat_axis", lasting(this.size)), this.isNarrow ? 40 : 50, [0, most], labels, "heat");
    for (const { bins, tint } of counted) {
      const known = runs(bins, (bin) => bin.n !== null);
      path(known.map((run) => band(stairs, run, () => 0, (bin) => bin.n)), { fill: tint, opacity: counted.length > 1 ? 0.15 : 0.4 });
      path(known.map((run) => stairs(run, (bin) => bin.n)), { stroke: tint });
    }
    for (const { bins } of this.hidden.has("partial") ? [] : this.wholes) {
      const partial = runs(bins, (bin) => bin.status === "partial");
      for (const run of partial) this.shade(run[0].start, run.at(-1).end, this.bottom + 2, 4, { fill: colour("partial") });
      if (partial.length) this.bottom += 5;
    }
  }

  drawSeen() {
    const seen = this.wholes.filter(({ topic }) => has(topic, "seen_share") && !this.hidden.has("seen"));
    const curated = this.wholes.filter(({ topic }) => hasCurated(topic) && !this.hidden.has("curated"));
    if (!seen.length && !curated.length) return;
    const title = [seen.length && words.seen_axis, curated.length && words.curated_axis].filter(Boolean).join(words.comma);
    const { path } = this.panel("seen", title, 22, [0, 1], [[0, "0"], [1, "100%"]]);
    for (const { bins } of curated) {
      const shapes = runs(bins, (bin) => bin.n_curated).map((run) => band(stairs, run, () => 0, (bin) => bin.n_curated / bin.n));
      path(shapes, { "data-line": "curated", fill: colour("curated") });
    }
    for (const { bins, tint } of seen) {
      const steps = runs(bins, (bin) => bin.seen_share !== null).map((run) => stairs(run, (bin) => bin.seen_share));
      path(steps, { "data-line": "seen", stroke: several ? tint : colour("quiet"), "stroke-width": 1.4 });
    }
  }

  shade(start, end, y, height, attributes) {
    const [left, right] = [start, end].map((time) => this.x(clamp(time, ...this.view)));
    if (right > left) add(this.behind, "rect", { x: left, y, width: right - left, height, ...attributes });
    return [left, right];
  }

  drawGaps() {
    if (this.topics.length !== 1 || this.hidden.has("missing")) return;
    for (const run of runs(this.shown[0].bins, (bin) => bin.status === "missing")) {
      this.shade(run[0].start, run.at(-1).end, this.ceiling, this.floor - this.ceiling, { fill: colour("missing"), opacity: 0.6 });
    }
  }

  /** The two stretches that the selected turning point compares, with the mood of each. */
  drawStretches() {
    const point = this.selected;
    if (!point || !this.topics.includes(point.topic)) return;
    const sides = [["before", point.baseline_start, point.start, colour("quiet")], ["after", point.start, point.end, point.tint]];
    for (const [side, start, end, fill] of sides) {
      const [left, right] = this.shade(start, end, this.ceiling, this.floor - this.ceiling, { "data-stretch": side, fill, opacity: 0.13 });
      if (point.kind === "mood") this.mood.path([[[start, point[side]], [end, point[side]]]], { stroke: fill, "stroke-width": 3 });
      if (right - left < widthOf(words.before) + 4) continue;
      const y = this.mood.y(point.kind === "mood" && point[side] > 0.5 ? -0.92 : 0.88); // away from the stretch's mood
      add(this.picture, "text", { x: (left + right) / 2, y, "text-anchor": "middle", fill }, words[side]);
    }
  }

  /** The explained turning points of a kind, on as many rows as keep them apart. */
  placeMarks(kind) {
    const points = this.topics.flatMap((topic) => topic.points).filter((point) => point.kind === kind && point.isExplained && this.isInView(point.start));
    const rowEnds = [];
    return points.sort((a, b) => a.start - b.start).map((point) => {
      const x = Math.min(this.x(point.start), this.width - 15);
      const free = rowEnds.findIndex((last) => x - last > 29);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = x;
      return { point, x, row };
    });
  }

  drawMark({ point, x }, y) {
    add(this.behind, "path", { d: `M${this.x(point.start)} ${y + 18}V${this.bottom}`, stroke: point.tint, opacity: 0.5 });
    const label = `${point.label} ${words[point.turn]} ${minuteOf(point.start)}`;
    const mark = add(this.picture, "g", { "data-point": point.key, role: "button", tabindex: 0, "aria-label": label });
    const outline = point === this.selected ? { stroke: colour("ink"), "stroke-width": 2 } : {};
    add(mark, "rect", { x: x - 15, y: y - 4, width: 30, height: 26, fill: "#fff", opacity: 0 }); // room for a finger
    add(mark, "rect", { x: x - 13, y, width: 26, height: 18, rx: 4, fill: point.tint, ...outline });
    add(mark, "text", { x, y: y + 13, "text-anchor": "middle", "font-size": 11, "font-weight": 600, fill: "#fff" }, point.label);
  }

  drawAxis() {
    const axis = add(this.picture, "g", { "data-panel": "dates", "text-anchor": "middle" });
    ticks(this.view, (this.width - MARGIN.left) / 56).forEach(({ time, label, under }, place, all) => {
      add(axis, "path", { d: `M${this.x(time)} ${this.bottom}v5`, stroke: colour("quiet") });
      const centred = (text, y) => add(axis, "text", { x: Math.min(this.x(time), this.width - widthOf(text) / 2), y }, text);
      centred(label, this.bottom + 18);
      if (under && under !== all[place - 1]?.under) centred(under, this.bottom + 32);
    });
    this.bottom += 36;
  }

  /** The user's events, labelled under the axis on as many rows as keep them apart. */
  drawEvents() {
    const rowEnds = [];
    for (const { time, label } of data.events.filter(({ time }) => this.isInView(time))) {
      const characters = [...label];
      while (widthOf(characters.join("")) > this.width / 2 - 40) characters.splice(-2, 2, "…");
      const text = `▲ ${characters.join("")}`;
      const x = this.x(time);
      const fits = x - 6 + widthOf(text) <= this.width;
      const left = fits ? x - 6 : Math.max(x + 6 - widthOf(text), 0);
      const free = rowEnds.findIndex((end) => left > end + 6);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = left + widthOf(text);
      add(this.behind, "path", { d: `M${x} ${this.ceiling}V${this.floor}`, stroke: colour("ink"), "stroke-dasharray": "2 3" });
      const attributes = { "data-event": "", x: left, y: this.bottom + 10 + 16 * row, fill: colour("ink") };
      add(this.picture, "text", attributes, fits ? text : `${text.slice(2)} ▲`);
    }
    this.bottom += 16 * rowEnds.length;
  }

  /** False for an entry of the key that only other dates need. */
  draws(key) {
    if (key === "forecast") return this.wholes.some(({ topic }) => topic.forecast && this.isInView(topic.forecast.first));
    if (!data.statuses.includes(key)) return true;
    return this.wholes.some((line) => binsOf(line, this.size, ...this.view).some(({ status }) => status === key));
  }

  drawKey() {
    let [x, y] = [8, this.bottom + 12];
    for (const entry of entries.filter(({ key }) => !this.hidden.has(key) && this.draws(key))) {
      const width = 36 + widthOf(entry.name);
      if (x + width > this.width) [x, y] = [8, y + 18];
      addSwatch(this.picture, entry, x, y);
      add(this.picture, "text", { x: x + 23, y: y + 4, fill: colour("ink") }, entry.name);
      x += width;
    }
    this.bottom = addParagraph(this.picture, words.figure_note, y + 10, 11) + 4;
  }
}
