// The commonest words and hashtags of a period.
if ($("#terms [name=topic]")) {
  const chooser = new PeriodChooser($("#terms"), (topic) => topic.terms, draw);

  function draw() {
    $("#terms .dates").textContent = (several ? `${chooser.topic.name} · ` : "") + say("in_beijing", chooser.dates);
    for (const kind of ["words", "hashtags"]) {
      const terms = chooser.period[kind];
      const body = $(`#terms [data-terms=${kind}] tbody`);
      body.replaceChildren();
      for (const { name, n, is_estimate } of terms) {
        const row = add(body, "tr");
        add(row, "th", { scope: "row" }, kind === "hashtags" ? `#${name}#` : name);
        add(add(row, "td"), "span", { style: `width: ${(100 * n) / terms[0].n}%` });
        add(row, "td", {}, (is_estimate ? "≈ " : "") + count(n));
      }
      if (!terms.length) add(add(body, "tr"), "td", { class: "quiet" }, words.none_shared);
    }
  }

  onSave("terms", "csv", () => {
    const { topic, unit, periods } = chooser;
    const rows = periods.flatMap((period) =>
      ["word", "hashtag"].flatMap((kind) =>
        period[`${kind}s`].map((term) => ({ ...term, kind, topic: topic.name, start: stamp(period.start), end: stamp(period.end) })),
      ),
    );
    saveTable(fileName([topic], `words-${unit}`, ...topic.span), ["topic", "start", "end", "kind", "name", "n", "is_estimate"], rows);
  });
  chooser.choose("all", chooser.place);
}
