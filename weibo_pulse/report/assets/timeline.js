// The timeline's controls. Whatever the mouse can do, a finger and the keyboard can do too.
{
  const SAVED_WIDTH = 900;
  const SHORTEST_DRAG = 8; // pixels
  const [frame, readout, explanation] = ["#chart", "#readout", "#explanation"].map((selector) => $(selector));
  const ends = topics.flatMap((topic) => [topic.span[1], forecastBins(topic).at(-1)?.end ?? 0]);
  const whole = [Math.min(...topics.map(({ span }) => span[0])), Math.max(...ends)];
  const longest = whole[1] - whole[0];

  topics.forEach((topic, index) => {
    for (const point of topic.points) {
      const turn = point.kind === "heat" ? "surged" : point.change > 0 ? "rose" : "fell";
      const tint = colour(several ? `topic-${index}` : { surged: "heat", rose: "positive", fell: "negative" }[turn]);
      const [key, label] = [`${index}-${point.kind}-${point.rank}`, say(`${point.kind}_mark`, point.rank)];
      Object.assign(point, { topic, turn, tint, key, label, isExplained: point.rank <= data.explained[point.kind] });
    }
  });
  const points = topics.flatMap((topic) => topic.points);
  const state = { view: whole, hidden: new Set(["rule"]), selected: null };
  let chart;
  let cursor = null; // the time whose bin is read out
  let dragFrom = null;

  const length = () => state.view[1] - state.view[0];
  const middle = () => (state.view[0] + state.view[1]) / 2;

  function draw() {
    const focused = frame.contains(document.activeElement) && document.activeElement.dataset.point;
    chart = new Chart(frame.clientWidth, binSize(state.view, frame.clientWidth), state, false);
    frame.replaceChildren(chart.picture);
    if (focused) ($(`[data-point="${focused}"]`, frame) ?? frame).focus({ preventScroll: true });
    for (const button of $$("#ranges button")) button.ariaPressed = Number(button.value) === length();
    $("#in_view").textContent = describePeriod(...state.view);
    readOut(cursor);
  }

  /** Show so many bins around a time, as far as the data reach. */
  function look(centre, bins) {
    bins = Math.min(Math.max(Math.round(bins), HOUR), longest);
    const start = clamp(Math.round(centre - bins / 2), whole[0], whole[1] - bins);
    state.view = [start, start + bins];
    draw();
  }

  const zoom = (factor) => look(cursor ?? middle(), factor * length());

  function valuesOf(bin) {
    if (bin.n === null) return [words.missing_key];
    const texts = bin.n_scored ? [`${words.mood} ${withMargin(bin)}`] : [];
    texts.push(`${words.comments} ${bin.status === "partial" ? "≥ " : ""}${count(bin.n)} (${words[bin.status]})`);
    if (chart.shown.length > 2) return texts;
    if (bin.rule_mean !== null) texts.push(`${words.rule} ${signed(bin.rule_mean)}`);
    texts.push(...emotionsOf(bin));
    if (bin.seen_share !== null) texts.push(`${words.seen} ${percent(bin.seen_share)}`);
    if (bin.n_curated) texts.push(`${words.curated} ${percent(bin.n_curated / bin.n)}`);
    return texts;
  }

  /** Show the values of the bin that holds a time, beside a line through it. Null shows none. */
  function readOut(time) {
    cursor = time !== null && chart.isInView(time) ? time : null;
    $(".cursor", frame)?.remove();
    readout.replaceChildren();
    if (cursor === null) return;
    let heading;
    for (const line of chart.shown) {
      const [bin] = binsOf(line, chart.size, cursor, cursor + 1e-6);
      const ahead = line.group === null && forecastBins(line.topic).find(({ start, end }) => start <= cursor && cursor < end);
      if (!bin && !ahead) continue;
      const dates = covered((bin ?? ahead).start, (bin ?? ahead).end);
      if (dates !== heading) add(readout, "b", {}, (heading = dates));
      if (lines.length > 1) add(readout, "i", { style: `color: ${line.tint}` }, line.name);
      const texts = bin ? valuesOf(bin) : [`${words.forecast} ${signed(ahead.forecast)} (${signed(ahead.lower)} … ${signed(ahead.upper)})`];
      for (const text of texts) add(readout, "span", {}, text);
    }
    if (!heading) add(readout, "b", {}, minuteOf(Math.floor(cursor)));
    const x = chart.x(clamp((Math.floor(cursor / chart.size) + 0.5) * chart.size, ...state.view));
    add(chart.picture, "path", { class: "cursor", d: `M${x} ${chart.ceiling}V${chart.floor}`, stroke: colour("ink") });
    const beside = x < chart.width / 2 ? x + 12 : x - 12 - readout.offsetWidth;
    readout.style.left = `${clamp(beside, 0, chart.width - readout.offsetWidth)}px`;
    readout.style.top = `${chart.ceiling}px`;
  }

  /** Move the cursor to a time, and the view with it. */
  function step(time) {
    cursor = clamp(time, whole[0], whole[1] - 0.5);
    if (chart.isInView(cursor)) readOut(cursor);
    else look(cursor, length());
  }

  function select(point) {
    state.selected = point;
    const card = $(`#turning [data-point="${point.key}"]`).closest(".point");
    explanation.replaceChildren(card.cloneNode(true));
  }

  /** Bring a turning point, its two stretches and its explanation into view together. */
  function show(point) {
    select(point);
    setHidden(`topic ${topics.indexOf(point.topic)}`, false);
    cursor = null;
    look(point.start, Math.max(3 * (point.end - point.baseline_start), 12 * HOUR));
    const isAllInView = [frame, explanation].every((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight;
    });
    if (!isAllInView) (chart.isNarrow ? frame : $("#timeline")).scrollIntoView();
    $(`[data-point="${point.key}"]`, frame).focus({ preventScroll: true });
  }

  function setHidden(key, isHidden) {
    state.hidden[isHidden ? "add" : "delete"](key);
    $(`#legend [value="${key}"]`).ariaPressed = !isHidden;
  }

  for (const entry of entries) {
    const button = add($("#legend"), "button", { value: entry.key, "aria-pressed": !state.hidden.has(entry.key) });
    const swatch = newPicture(18);
    setHeight(swatch, 12);
    addSwatch(swatch, entry, 0, 6);
    button.append(swatch, entry.name);
    button.onclick = () => {
      setHidden(entry.key, !state.hidden.has(entry.key));
      draw();
    };
  }

  for (const bins of [longest, ...[30 * DAY, 7 * DAY, DAY].filter((bins) => bins < longest)]) {
    const button = add($("#ranges"), "button", { value: bins }, bins === longest ? words.everything : lasting(bins));
    button.onclick = () => look(length() === longest ? whole[1] : middle(), bins);
  }
  $("#earlier").onclick = () => look(state.view[0], length());
  $("#later").onclick = () => look(state.view[1], length());
  $("#zoom_in").onclick = () => zoom(1 / 2);
  $("#zoom_out").onclick = () => zoom(2);
  onDate($("#timeline [type=date]"), whole, (midnight) => look(midnight + DAY / 2, DAY));

  document.addEventListener("click", ({ target }) => {
    const isSelectingText = !getSelection().isCollapsed && !target.closest("button");
    const card = isSelectingText ? null : target.closest("#turning .point");
    const mark = target.closest("[data-point]") ?? (card && $("[data-point]", card));
    if (mark) show(points.find(({ key }) => key === mark.dataset.point));
  });

  const xOf = (event) => event.clientX - frame.getBoundingClientRect().left;
  const timeUnder = (event) => clamp(chart.timeAt(xOf(event)), state.view[0], state.view[1] - 0.01);

  frame.onpointerdown = (event) => {
    if (event.button || event.target.closest("[data-point]")) return;
    readOut(timeUnder(event));
    if (event.pointerType !== "mouse") return;
    dragFrom = cursor;
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    readOut(event.target.closest("[data-point]") ? null : timeUnder(event));
    $(".dragged", frame)?.remove();
    if (dragFrom === null) return;
    const [left, right] = [dragFrom, timeUnder(event)].map((time) => chart.x(time)).sort((a, b) => a - b);
    add(chart.picture, "rect", { class: "dragged", x: left, y: chart.ceiling, width: right - left, height: chart.floor - chart.ceiling });
  };
  frame.onpointerup = (event) => {
    const [from, to] = [dragFrom, timeUnder(event)];
    dragFrom = null;
    if (from !== null && Math.abs(chart.x(to) - chart.x(from)) >= SHORTEST_DRAG) look((from + to) / 2, Math.abs(to - from));
  };
  frame.onpointerleave = (event) => event.pointerType === "mouse" && readOut(null);
  frame.onpointercancel = () => readOut(null); // the finger is scrolling the page

  frame.onkeydown = (event) => {
    const onMark = event.target.closest("[data-point]");
    const showMark = () => onMark && show(points.find(({ key }) => key === onMark.dataset.point));
    const action = {
      ArrowLeft: () => step(cursor === null ? state.view[1] - 0.5 : cursor - chart.size),
      ArrowRight: () => step(cursor === null ? state.view[0] : cursor + chart.size),
      PageUp: () => step((cursor ?? middle()) - 10 * chart.size),
      PageDown: () => step((cursor ?? middle()) + 10 * chart.size),
      Home: () => step(whole[0]),
      End: () => step(Math.max(...topics.map(({ span }) => span[1])) - 0.5),
      "+": () => zoom(1 / 2),
      "=": () => zoom(1 / 2),
      "-": () => zoom(2),
      Escape: () => readOut(null),
      Enter: showMark,
      " ": showMark,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  /** The chart with its caption and key. The selected point's stretches stay only if it was zoomed in on. */
  const standalone = () => new Chart(SAVED_WIDTH, chart.size, { ...state, selected: length() === longest ? null : state.selected }, true);
  const nameOfView = () => fileName(chart.topics, "timeline", ...state.view);
  const dated = (row) => ({ ...row, bin_start: stamp(row.start), bin_end: stamp(row.end) });
  onSave("timeline", "svg", () => savePicture(nameOfView(), standalone().picture));
  onSave("timeline", "csv", () => {
    const rows = chart.shown.flatMap((line) => {
      const ahead = line.group === null && !state.hidden.has("forecast") ? forecastBins(line.topic) : [];
      const forecasts = ahead
        .filter(({ start }) => chart.isInView(start))
        .map((bin) => ({ ...bin, status: "forecast", lower_90: bin.lower, upper_90: bin.upper }));
      return [...binsOf(line, chart.size, ...state.view), ...forecasts].map((bin) => ({ ...dated(bin), topic: line.topic.name, group: line.group }));
    });
    const labels = ["topic", ...(data.by ? ["group"] : []), "bin_start", "bin_end", "status"];
    saveTable(nameOfView(), [...labels, ...COLUMNS, "forecast", "lower_90", "upper_90"], rows);
  });
  onSave("turning", "csv", () => {
    const times = ["baseline_start", "start", "detected_at", "end"];
    const rows = points.map((point) => ({
      ...point, ...Object.fromEntries(times.map((name) => [name, stamp(point[name])])), topic: point.topic.name,
    }));
    const columns = ["topic", "kind", "rank", ...times, "before", "after", "change", "n_before", "n", "cause", "strict", "caveat"];
    saveTable(fileName(topics, "turning-points", whole[0], Math.max(...topics.map(({ span }) => span[1]))), columns, rows);
  });

  if (points.length) select(points[0]);
  keepFitting(frame, draw);
}
