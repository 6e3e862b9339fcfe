// The map of the regions, and its table.
if (data.outlines) {
  const GREY = "#e3e3e3";
  const MOOD_SHADES = [colour("negative"), "#eaa576", "#fbf3d5", "#8fc7b8", colour("positive")];
  const SAVED_WIDTH = 800;
  const INSET_SCALE = 0.38;
  const { regions, line, frame, inset } = data.outlines;
  const [section, holder, measureList] = ["#regions", "#map", "#measure"].map((selector) => $(selector));
  const chooser = new PeriodChooser(section, (topic) => topic.regions, draw);
  let order = { key: "n_scored", isDescending: true };
  let chosenRegion = null;

  const isMood = () => measureList.value === "score_mean";
  const measureName = () => measureList.selectedOptions[0].textContent;
  const shown = (value) => (isMood() ? signed(value) : percent(value));

  function rowsOf(period) {
    return Object.entries(data.places).map(([region, name]) => {
      const row = rowOf(period.columns, period.regions.indexOf(region), [...FIGURES, ...SHARES]);
      const value = row[measureList.value];
      return { ...row, n: row.n ?? 0, n_scored: row.n_scored ?? 0, region, name, value, isFew: row.n_scored < data.fewest || value === null };
    });
  }

  /** One scale serves every topic and period. It reaches as far as any coloured region does. */
  function scaleOf(measure) {
    let limit = 0.2;
    for (const { columns } of topics.flatMap((topic) => Object.values(topic.regions ?? {}).flat())) {
      columns[measure]?.forEach((value, place) => {
        if (columns.n_scored[place] >= data.fewest) limit = Math.max(limit, Math.ceil(10 * Math.abs(value)) / 10);
      });
    }
    if (measure === "score_mean") return { low: -limit, high: limit, shades: MOOD_SHADES };
    return { low: 0, high: limit, shades: ["#fffdf8", colour(measure.replace("_share", ""))] };
  }
  const scales = Object.fromEntries([...measureList.options].map(({ value }) => [value, scaleOf(value)]));

  function fillOf({ isFew, value }) {
    if (isFew) return GREY;
    const { low, high, shades } = scales[measureList.value];
    const place = ((value - low) / (high - low)) * (shades.length - 1);
    const step = Math.min(Math.floor(place), shades.length - 2);
    const [from, to] = [step, step + 1].map((at) => shades[at].match(/\w\w/g).map((part) => parseInt(part, 16)));
    return `rgb(${from.map((part, channel) => Math.round(part + (to[channel] - part) * (place - step)))})`;
  }

  /** The outlines are scaled to the width. The caption and the key keep their size. */
  function picture(width, rows) {
    const map = newPicture(width);
    const top = addCaption(map, `${chooser.topic.name}${words.colon}${measureName()}`, chooser.period.start, chooser.period.end);
    const scale = width / frame[2];
    const height = scale * frame[3];
    const main = add(map, "svg", { y: top, width, height, viewBox: frame.join(" ") });
    const land = add(main, "g", { id: "land", stroke: "#8d9096", "stroke-width": 1.6, "stroke-linejoin": "round", "stroke-linecap": "round" });
    for (const { name, path, dot } of regions) {
      const shape = add(land, "g", { "data-region": name, fill: fillOf(rows.find(({ region }) => region === name)) });
      add(shape, "path", { d: path });
      if (dot) add(shape, "circle", { cx: dot[0] + (name === "澳门" ? -12 : 12), cy: dot[1] + 14, r: 16 });
    }
    add(land, "path", { d: line, fill: "none", "stroke-width": 5 });

    const box = { width: INSET_SCALE * scale * inset[2], height: INSET_SCALE * scale * inset[3] };
    Object.assign(box, { x: width - box.width - 2, y: top + height - box.height - 2 });
    add(map, "rect", { ...box, class: "inset", fill: "#fff", stroke: colour("neutral") });
    add(add(map, "svg", { ...box, viewBox: inset.join(" ") }), "use", { href: "#land" });

    const { low, high, shades } = scales[measureList.value];
    const ramp = add(map, "linearGradient", { id: "ramp" });
    shades.forEach((shade, place) => add(ramp, "stop", { offset: place / (shades.length - 1), "stop-color": shade }));
    const key = add(map, "g", { class: "key", transform: `translate(8 ${top + height + 4})` });
    add(key, "rect", { width: 150, height: 12, fill: "url(#ramp)" });
    ["start", "middle", "end"].forEach((anchor, place) => {
      add(key, "text", { x: 75 * place, y: 27, "text-anchor": anchor }, shown(low + (place / 2) * (high - low)));
    });
    add(key, "rect", { x: 164, width: 12, height: 12, fill: GREY });
    add(key, "text", { x: 181, y: 11 }, say("too_few", data.fewest));
    setHeight(map, addParagraph(map, words.map_source, top + height + 34, 12) + 4);
    return map;
  }

  function compare(a, b) {
    const { key, isDescending } = order;
    const direction = isDescending ? -1 : 1;
    if (key === "name") return direction * a.name.localeCompare(b.name, document.documentElement.lang);
    const unsureLast = key === "n_scored" ? 0 : a.isFew - b.isFew || (a[key] === null) - (b[key] === null);
    return unsureLast || direction * (a[key] - b[key]);
  }

  function draw() {
    const rows = rowsOf(chooser.period).sort(compare);
    holder.replaceChildren(picture(holder.clientWidth, rows));
    const body = $("tbody", section);
    body.replaceChildren();
    for (const row of rows) {
      const cells = [row.name, count(row.n_scored), shown(row.value), isMood() ? plusMinus(row.margin_95) : ""];
      const tr = add(body, "tr", { "data-region": row.region, class: row.isFew ? "few" : "", style: `--fill: ${fillOf(row)}` });
      for (const cell of cells) add(tr, "td", {}, cell);
    }
    $("[data-sort=value]").textContent = measureName();
    $("[data-sort=margin_95]").hidden = !isMood();
    for (const button of $$("[data-sort]")) {
      const direction = order.isDescending ? "descending" : "ascending";
      button.parentNode.ariaSort = button.dataset.sort === order.key ? direction : null;
    }
    readOut(chosenRegion);
  }

  function readOut(region) {
    chosenRegion = region;
    for (const element of $$("[data-region]", section)) element.classList.toggle("lit", element.dataset.region === region);
    const row = rowsOf(chooser.period).find((row) => row.region === region);
    const values = row && [`${words.mood} ${withMargin(row)}`, `${words.scored} ${count(row.n_scored)}`, ...emotionsOf(row)];
    $("#region_values").textContent = row ? row.name + words.colon + values.join(" · ") : words.map_hint;
  }

  const pointAt = ({ target }) => target.closest("[data-region]") && readOut(target.closest("[data-region]").dataset.region);
  section.onclick = pointAt;
  section.onpointerover = (event) => event.pointerType === "mouse" && pointAt(event);
  measureList.onchange = draw;
  for (const button of $$("[data-sort]")) {
    const key = button.dataset.sort;
    button.onclick = () => {
      order = { key, isDescending: key === order.key ? !order.isDescending : key !== "name" };
      draw();
    };
  }

  onSave("regions", "svg", () => {
    const { topic, period } = chooser;
    savePicture(fileName([topic], `map-${measureList.value}`, period.start, period.end), picture(SAVED_WIDTH, rowsOf(period)));
  });
  onSave("regions", "csv", () => {
    const { topic, unit, periods } = chooser;
    const rows = periods.flatMap((period) =>
      rowsOf(period).map((row) => ({ ...row, topic: topic.name, unit, start: stamp(period.start), end: stamp(period.end), code: data.codes[row.region] })),
    );
    const columns = ["topic", "unit", "start", "end", "region", "code", ...FIGURES, ...SHARES];
    saveTable(fileName([topic], `regions-${unit}`, ...topic.span), columns, rows);
  });
  keepFitting(holder, () => chooser.choose(chooser.unit, chooser.place));
}
