if (data.outlines) {
  const { regions, line, frame, inset } = data.outlines;
  const [left, top, width, height] = frame;
  const GREY = "#e3e3e3";
  const SHADES = [colour("negative"), "#eaa576", "#fbf3d5", "#8fc7b8", colour("positive")];
  const map = $("#map");
  const slider = $("#slider");
  let unit;
  let order = { key: "scored", descending: true };

  function add(parent, tag, attributes, text = "") {
    const element = document.createElementNS(map.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  // One scale for every topic and period: the furthest from 0 that any coloured region gets.
  const limit = topics
    .flatMap((topic) => Object.values(topic.regions).flat())
    .flatMap((period) => Object.values(period.regions))
    .reduce((most, [, scored, mean]) => (scored < data.fewest ? most : Math.max(most, Math.ceil(10 * Math.abs(mean)) / 10)), 0.2);

  function shade(mean) {
    const place = (mean / limit + 1) * 2;
    const step = Math.min(Math.floor(place), 3);
    const [from, to] = [step, step + 1].map((at) => SHADES[at].match(/\w\w/g).map((part) => parseInt(part, 16)));
    return `rgb(${from.map((part, at) => Math.round(part + (to[at] - part) * (place - step)))})`;
  }

  map.setAttribute("viewBox", [left, top, width, height + 70].join(" "));
  map.setAttribute("font-family", style.fontFamily);
  const main = add(map, "svg", { x: left, y: top, width, height, viewBox: frame.join(" ") });
  const land = add(main, "g", { id: "land", stroke: "#8d9096", "stroke-width": 1.6, "stroke-linejoin": "round", "stroke-linecap": "round" });
  const shapes = new Map();
  for (const { name, path, dot } of regions) {
    const shape = add(land, "g", { "data-region": name });
    add(shape, "title", {});
    add(shape, "path", { d: path });
    if (dot) add(shape, "circle", { cx: dot[0] + (name === "澳门" ? -10 : 10), cy: dot[1] + 12, r: 13 });
    shapes.set(name, shape);
  }
  add(land, "path", { d: line, fill: "none", "stroke-width": 5 });

  const box = { width: inset[2] * 0.42, height: inset[3] * 0.42 };
  Object.assign(box, { x: left + width - box.width - 4, y: top + height - box.height - 4 });
  add(map, "rect", { ...box, fill: "#fff", stroke: colour("neutral"), "stroke-width": 3 });
  add(add(map, "svg", { ...box, viewBox: inset.join(" ") }), "use", { href: "#land" });

  const ramp = add(map, "linearGradient", { id: "ramp" });
  SHADES.forEach((stop, at) => add(ramp, "stop", { offset: at / 4, "stop-color": stop }));
  const key = add(map, "g", { class: "key", transform: `translate(${left + 10} ${top + height - 190})`, "font-size": 40, fill: colour("quiet") });
  add(key, "rect", { width: 520, height: 26, fill: "url(#ramp)" });
  ["start", "middle", "end"].forEach((anchor, at) => add(key, "text", { x: 260 * at, y: 80, "text-anchor": anchor }, signed(limit * (at - 1))));
  add(key, "rect", { y: 122, width: 44, height: 30, fill: GREY });
  add(key, "text", { x: 62, y: 151 }, say("too_few", data.fewest));
  add(key, "text", { y: 240, "font-size": 28 }, words.map_source);
  const caption = add(map, "text", { id: "period", x: left + 10, y: top + 70, "font-size": 58, "font-weight": 600, fill: colour("ink") });
  const subject = add(map, "text", { x: left + 10, y: top + 140, "font-size": 44, fill: colour("quiet") });

  const topic = () => topics[$("#mapped").value];
  const periods = () => topic().regions[unit];
  const rowsOf = ({ regions }) =>
    Object.keys(data.places).map((region) => {
      const [n, scored, mean, error] = regions[region] ?? [0, 0, null, null];
      return { region, name: data.places[region], n, scored, mean, error, few: scored < data.fewest };
    });

  function compare(a, b) {
    const { key, descending } = order;
    if (key === "name") return a.name.localeCompare(b.name, document.documentElement.lang) * (descending ? -1 : 1);
    const unsure = key === "scored" ? 0 : a.few - b.few || (a[key] === null) - (b[key] === null);
    return unsure || (a[key] - b[key]) * (descending ? -1 : 1);
  }

  function draw() {
    const period = periods()[slider.value];
    const labels = { all: words.all, day: period.start, week: say("week_of", period.start), month: period.start.slice(0, 7) };
    caption.textContent = slider.ariaValueText = labels[unit];
    subject.textContent = topic().name;
    const body = $(".rows tbody");
    body.replaceChildren();
    for (const row of rowsOf(period).sort(compare)) {
      const fill = row.few ? GREY : shade(row.mean);
      const cells = [row.name, count(row.scored), signed(row.mean), row.error === null ? "–" : (Z95 * row.error).toFixed(2)];
      const tr = body.insertRow();
      for (const cell of cells) tr.insertCell().textContent = cell;
      tr.classList.toggle("few", row.few);
      tr.style.setProperty("--fill", fill);
      const shape = shapes.get(row.region); // overseas has none
      if (!shape) continue;
      shape.setAttribute("fill", fill);
      shape.firstChild.textContent = `${row.name}\n${words.mood} ${cells[2]} ± ${cells[3]}\n${words.scored} ${cells[1]}`;
      for (const element of [tr, shape]) {
        element.onpointerenter = element.onpointerleave = ({ type }) =>
          [tr, shape].forEach(({ classList }) => classList.toggle("lit", type === "pointerenter"));
      }
    }
    for (const button of $$("[data-sort]")) {
      button.parentNode.ariaSort = button.dataset.sort !== order.key ? null : order.descending ? "descending" : "ascending";
    }
  }

  /** Begin with the busiest period. */
  function choose(chosen) {
    unit = chosen;
    const sizes = periods().map((period) => rowsOf(period).reduce((sum, row) => sum + row.n, 0));
    Object.assign(slider, { max: sizes.length - 1, value: sizes.indexOf(Math.max(...sizes)), disabled: sizes.length < 2 });
    for (const button of $$("[data-unit]")) button.ariaPressed = button.dataset.unit === unit;
    draw();
  }

  slider.oninput = draw;
  $("#mapped").onchange = () => choose(unit);
  for (const button of $$("[data-unit]")) button.onclick = () => choose(button.dataset.unit);
  for (const button of $$("[data-sort]")) {
    const key = button.dataset.sort;
    button.onclick = () => {
      order = { key, descending: key === order.key ? !order.descending : key !== "name" };
      draw();
    };
  }

  onSave("regions", "svg", (name) => download(name, fileOf(new XMLSerializer().serializeToString(map), "image/svg+xml")));
  onSave("regions", "csv", (name) =>
    downloadCsv(name, [
      ["topic", "unit", "start", "region", "code", "n", "n_scored", "score_mean", "error"],
      ...periods().flatMap((period) =>
        rowsOf(period).map((row) => [topic().name, unit, period.start, row.region, data.codes[row.region], row.n, row.scored, row.mean, row.error]),
      ),
    ]),
  );
  choose(["month", "week", "day"].find((name) => topic().regions[name].length > 2) ?? "all");
}
