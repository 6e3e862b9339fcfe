{
  // The chart holds only the bins in view, from the finest level that leaves each a few pixels.
  const DAY = 120;
  const HOUR = 5;
  const PIXELS_A_BIN = 2.4;
  const THIN = 5; // a bin with fewer scores is a dot, off the line
  const STRIP = 0.013; // of the chart's height
  const chart = $("#chart");
  const several = topics.length > 1;
  const ends = topics.map(({ span, forecast }) => (forecast ? forecast.first + forecast.lower.length : span[1]));
  const whole = [Math.min(...topics.map(({ span }) => span[0])), Math.max(...ends, ...topics.map(({ span }) => span[1]))];
  let view = whole;

  for (const level of topics.flatMap((topic) => topic.levels)) {
    let bin = 0;
    level.rows = new Map(level.steps.map((step, row) => [(bin += step), row]));
  }

  /** Plotly reads a few HTML tags in labels. */
  const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const capital = (text) => text[0].toUpperCase() + text.slice(1);
  const faded = (hex, alpha) => `rgba(${hex.match(/\w\w/g).map((part) => parseInt(part, 16))},${alpha})`;
  const lasting = (bins) =>
    bins >= DAY && bins % DAY === 0 ? say("days", bins / DAY) : bins >= HOUR ? say("hours", bins / HOUR) : say("minutes", 12 * bins);

  /** A topic's bins in view, with the missing ones, and `spare` more on either side. */
  function binsInView(topic, spare = 0) {
    const fits = ({ size }) => (view[1] - view[0]) / size <= chart.clientWidth / PIXELS_A_BIN;
    const level = topic.levels.find(fits) ?? topic.levels.at(-1);
    const { size } = level;
    const stop = Math.min(view[1] + spare * size, topic.span[1]);
    const bins = [];
    for (let at = Math.floor(Math.max(view[0] - spare * size, topic.span[0]) / size); at * size < stop; at++) {
      const row = level.rows.get(at);
      const status = data.statuses[level.status[row] ?? 0];
      const bin = { start: at * size, middle: (at + 0.5) * size, end: (at + 1) * size, status };
      for (const name of ["n", "scored", "mean", "error", "rule"]) bin[name] = level[name][row] ?? null;
      bins.push(bin);
    }
    return { size, bins };
  }

  function runs(bins, wanted) {
    const found = [];
    bins.forEach((bin, at) => {
      if (!wanted(bin)) return;
      if (at && wanted(bins[at - 1])) found.at(-1).push(bin);
      else found.push([bin]);
    });
    return found;
  }

  /** A run's line, which reaches from its first bin's start to its last bin's end. */
  const along = (run, value) => [
    [run[0].start, value(run[0])],
    ...run.map((bin) => [bin.middle, value(bin)]),
    [run.at(-1).end, value(run.at(-1))],
  ];

  /** One trace of several lines or shapes, with a break after each. */
  function strokes(lines, options) {
    const points = lines.flatMap((line) => [...line, [null, null]]);
    const x = points.map(([bin]) => bin && clock(bin));
    return { mode: "lines", yaxis: "y3", x, y: points.map(([, y]) => y), hoverinfo: "skip", showlegend: false, ...options };
  }

  const area = (shapes, fillcolor, options) => strokes(shapes, { fill: "toself", fillcolor, line: { width: 0 }, ...options });
  const band = (run, low, high) => [...along(run, low), ...along(run, high).reverse()];
  const low = (bin) => Math.max(bin.mean - Z95 * bin.error, -1);
  const high = (bin) => Math.min(bin.mean + Z95 * bin.error, 1);

  function readout(topic, bin, size) {
    const lines = [`<b>${size >= DAY ? clock(bin.start).slice(0, 10) : minute(bin.start)}</b> · ${lasting(size)} · ${words[bin.status]}`];
    if (several) lines.unshift(inert(topic.name));
    if (bin.n !== null) lines.push(`${words.comments} ${bin.status === "partial" ? "≥ " : ""}${count(bin.n)}`);
    if (bin.scored) {
      lines.push(`${words.mood} ${signed(bin.mean)} ± ${(Z95 * bin.error).toFixed(2)}`, `${words.rule} ${signed(bin.rule)}`);
    }
    return lines.join("<br>");
  }

  function moodTraces(topic, bins, size, tint) {
    const sure = runs(bins, (bin) => bin.scored >= THIN);
    const thin = bins.filter((bin) => bin.scored && bin.scored < THIN);
    const roomy = chart.clientWidth * size > 7 * (view[1] - view[0]);
    const dotted = bins.filter((bin) => bin.scored && (roomy || bin.scored < THIN));
    const own = { legendgroup: inert(topic.name) };
    const ruleShown = chart.data?.find((trace) => trace.legendgroup === "\nrule")?.visible ?? (!several || "legendonly");
    return [
      area(sure.map((run) => band(run, low, high)), faded(tint, 0.15), own),
      strokes(thin.map((bin) => [[bin.middle, low(bin)], [bin.middle, high(bin)]]), {
        line: { color: faded(tint, 0.1), width: 1 },
        ...own,
      }),
      strokes(sure.map((run) => along(run, (bin) => bin.rule)), {
        line: { color: several ? faded(tint, 0.6) : "#b9a27a", width: 1, dash: several ? "dot" : "solid" },
        name: words.rule,
        legendgroup: "\nrule", // no topic's name has a line break
        legendrank: 2,
        showlegend: topic === topics[0],
        visible: ruleShown,
      }),
      strokes([...sure.map((run) => along(run, (bin) => bin.mean)), []], {
        line: { color: tint, width: 1.7 },
        name: several ? inert(topic.name) : words.mood,
        legendrank: 1,
        showlegend: true,
        ...own,
      }),
      strokes([dotted.map((bin) => [bin.middle, bin.mean])], {
        mode: "markers",
        marker: {
          size: dotted.map((bin) => (bin.scored < THIN ? 3 : roomy ? 3 + Math.log10(bin.scored) : 3.5)),
          opacity: dotted.map((bin) => (bin.scored < THIN ? 0.35 : 1)),
          color: dotted.map((bin) => (bin.status === "partial" ? "#fff" : tint)),
          line: { color: tint, width: 1 },
        },
        ...own,
      }),
      strokes([bins.map((bin) => [bin.middle, bin.mean ?? 0])], {
        mode: "markers",
        marker: { opacity: 0 },
        hoverinfo: "text",
        text: bins.map((bin) => readout(topic, bin, size)),
        hoverlabel: { bordercolor: several ? tint : colour("neutral") },
        ...own,
      }),
    ];
  }

  /** A quiet stretch is a line at 0, and a missing one has no line. */
  function heatTraces(topic, bins, tint) {
    const steps = runs(bins, (bin) => bin.n !== null).map((run) => run.flatMap((bin) => [[bin.start, bin.n], [bin.end, bin.n]]));
    const shapes = steps.map((line) => [[line[0][0], 0], ...line, [line.at(-1)[0], 0]]);
    const own = { yaxis: "y2", legendgroup: inert(topic.name) };
    return [area(shapes, faded(tint, several ? 0.14 : 0.45), own), strokes(steps, { line: { color: tint, width: 1 }, ...own })];
  }

  /** Strips beneath the heat where a topic is partial, and a single topic's gaps across the chart. */
  function coverageTraces(seen) {
    const boxes = (bins, status, bottom, top) =>
      runs(bins, (bin) => bin.status === status).map((run) => band([run[0], run.at(-1)], () => bottom, () => top));
    const strips = seen.flatMap(({ bins }, row) => boxes(bins, "partial", STRIP * row, STRIP * (row + 0.8)));
    const gaps = several ? [] : boxes(seen[0].bins, "missing", 0, 1);
    return [
      area(gaps, "rgba(120,115,100,0.09)", { yaxis: "y", name: capital(words.missing), showlegend: gaps.length > 0 }),
      area(strips, colour("partial"), { yaxis: "y", name: capital(words.partial), showlegend: strips.length > 0 }),
    ];
  }

  function forecastTraces({ forecast }, tint) {
    if (!forecast) return [];
    const bins = forecast.lower.map((_, at) => forecast.first + at);
    const run = bins.map((start, at) => ({ start, middle: start + 0.5, end: start + 1, at }));
    const [lower, middle, upper] = ["lower", "forecast", "upper"].map((name) => ({ at }) => forecast[name][at]);
    const text = (bin) =>
      `<b>${minute(bin.start)}</b><br>${words.forecast} ${signed(middle(bin))} (${signed(lower(bin))} … ${signed(upper(bin))})`;
    const own = { legendgroup: "\nforecast" };
    return [
      area([band(run, lower, upper)], faded(tint, 0.12), own),
      strokes([run.map((bin) => [bin.middle, middle(bin)])], {
        line: { color: tint, width: 1.7, dash: "3px,3px" },
        name: words.forecast_band,
        showlegend: forecast === topics.find((topic) => topic.forecast).forecast,
        hoverinfo: "text",
        text: run.map(text),
        ...own,
      }),
    ];
  }

  /** Labels of turning points, on as many rows as keep them apart, and the lines beneath them. */
  function marks(kind, yref) {
    const shown = topics.flatMap((topic, index) =>
      topic.points.filter((p) => p.kind === kind && p.shown && p.start >= view[0] && p.start < view[1]).map((p) => ({ ...p, index })),
    );
    const taken = [];
    return shown.sort((a, b) => a.start - b.start).map((point) => {
      const pixel = ((point.start - view[0]) / (view[1] - view[0])) * (chart.clientWidth - 50);
      const free = taken.findIndex((last) => pixel - last > 30);
      const row = free < 0 ? taken.length : free;
      taken[row] = pixel;
      const turn = kind === "heat" ? "heat" : point.after > point.before ? "positive" : "negative";
      const color = colour(several ? `topic-${point.index}` : turn);
      const x = clock(point.start);
      return {
        label: {
          x, yref, y: 1, yanchor: "top", yshift: -19 * row, showarrow: false, borderpad: 1, bgcolor: color,
          text: `<b>${say(`${kind}_mark`, point.rank)}</b>`, font: { size: 10, color: "#fff" },
        },
        line: { type: "line", layer: "below", x0: x, x1: x, yref, y0: 0, y1: 1, line: { color: faded(color, 0.45), width: 1 } },
      };
    });
  }

  function draw() {
    const seen = topics.map((topic) => binsInView(topic, 1));
    const { size } = seen[0];
    const traces = topics.flatMap((topic, index) => {
      const tint = colour(`topic-${index}`);
      const { bins } = seen[index];
      return [...heatTraces(topic, bins, tint), ...moodTraces(topic, bins, size, tint), ...forecastTraces(topic, tint)];
    });
    traces.push(...coverageTraces(seen));
    const points = [...marks("mood", "y3 domain"), ...marks("heat", "y2 domain")];
    const axis = { fixedrange: true, ticklabelstandoff: 4, gridcolor: "#efeee9", zerolinecolor: colour("neutral") };
    const title = (text, y) => ({
      text: `<b>${text}</b>`, xref: "paper", yref: "paper", x: 0, y, xanchor: "left", yanchor: "bottom", showarrow: false,
    });
    const tallest = seen.flatMap(({ bins }) => bins).reduce((most, { n }) => Math.max(most, n), 4);
    const narrow = chart.clientWidth < 600;
    const layout = {
      font: { family: style.fontFamily, size: 12, color: colour("quiet") },
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 40, r: 6, t: 30, b: 10 },
      xaxis: {
        type: "date", range: view.map(clock), anchor: "y", showgrid: false, ticks: "outside", tickangle: 0,
        tickcolor: colour("neutral"), automargin: true, nticks: narrow ? 4 : 12,
        showspikes: true, spikemode: "across", spikethickness: -1, spikedash: "solid", spikecolor: colour("neutral"),
        tickformatstops: [
          { dtickrange: [null, 86399999], value: "%H:%M\n%Y-%m-%d" },
          { dtickrange: [86400000, null], value: "%m-%d\n%Y" },
        ],
      },
      yaxis3: { ...axis, domain: [0.34, 1], range: [-1.05, 1.15], tickvals: [-1, -0.5, 0, 0.5, 1], ticktext: ["−1", "−0.5", "0", "+0.5", "+1"] },
      yaxis2: { ...axis, domain: [STRIP * topics.length, 0.26], range: [-tallest / 50, 1.3 * tallest], nticks: 4, tickformat: "~s" },
      yaxis: { domain: [0, 1], visible: false, range: [0, 1], fixedrange: true }, // coverage, behind both
      legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", traceorder: "normal", itemdoubleclick: false },
      annotations: [title(words.mood, 1), title(say("heat_axis", lasting(size)), 0.26), ...points.map(({ label }) => label)],
      shapes: points.map(({ line }) => line),
      hovermode: "x",
      hoversubplots: "axis",
      hoverlabel: { bgcolor: "#fff", align: "left", font: { family: style.fontFamily, color: colour("ink") } },
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must be able to scroll the page
      height: chart.clientHeight,
      width: chart.clientWidth,
    };
    for (const button of $$("#ranges button")) button.ariaPressed = Number(button.value) === Math.round(view[1] - view[0]);
    return Plotly.react(chart, traces, layout, { displayModeBar: false, showTips: false, doubleClick: false, showAxisRangeEntryBoxes: false });
  }

  /** Show `length` bins around `middle`, as far as the data reach. */
  function look(middle, length) {
    length = Math.min(Math.max(length, HOUR), whole[1] - whole[0]);
    const start = Math.min(Math.max(middle - length / 2, whole[0]), whole[1] - length);
    view = [start, start + length];
    draw();
  }

  const move = (shift, factor) => look(view[0] + (0.5 + shift) * (view[1] - view[0]), factor * (view[1] - view[0]));
  $("#earlier").onclick = () => move(-0.5, 1);
  $("#later").onclick = () => move(0.5, 1);
  $("#zoom_in").onclick = () => move(0, 1 / 2);
  $("#zoom_out").onclick = () => move(0, 2);

  const longest = whole[1] - whole[0];
  for (const length of [longest, ...[30 * DAY, 7 * DAY, DAY].filter((length) => length < longest)]) {
    const textContent = length === longest ? words.everything : lasting(length);
    const onclick = () => look(view[1] - length / 2, length);
    $("#ranges").append(Object.assign(document.createElement("button"), { value: length, textContent, onclick }));
  }

  for (const button of $$("[data-point]")) {
    const [index, kind, rank] = button.dataset.point.split(" ");
    button.onclick = () => {
      look(topics[index].points.find((point) => point.kind === kind && point.rank === Number(rank)).start, DAY);
      $("#timeline").scrollIntoView({ behavior: "smooth" });
    };
  }

  onSave("timeline", "svg", async (name) => download(name, await Plotly.toImage(chart, { format: "svg", width: null, height: null })));
  onSave("timeline", "csv", (name) => {
    const rows = topics.flatMap((topic) => {
      const { size, bins } = binsInView(topic);
      const { first, forecast = [], lower, upper } = topic.forecast ?? {};
      return [
        ...bins.map((bin) => [topic.name, stamp(bin.start), 12 * size, bin.status, bin.n, bin.scored, bin.mean, bin.error, bin.rule, null, null, null]),
        ...forecast
          .map((value, at) => [topic.name, stamp(first + at), 12, "forecast", ...Array(5).fill(null), value, lower[at], upper[at]])
          .filter((_, at) => first + at + 1 > view[0] && first + at < view[1]),
      ];
    });
    downloadCsv(name, ["topic,bin_start,minutes,status,n,n_scored,score_mean,error,rule_mean,forecast,lower,upper".split(","), ...rows]);
  });

  draw().then(() => {
    chart.on("plotly_relayout", () => {
      const [start, end] = chart.layout.xaxis.range.map((time) => (new Date(`${time.replace(" ", "T")}Z`) - data.origin) / data.bin);
      look((start + end) / 2, end - start);
    });
    chart.on("plotly_doubleclick", () => look(0, longest));
    new ResizeObserver(() => chart.clientWidth !== chart.layout.width && draw()).observe(chart);
  });
}
