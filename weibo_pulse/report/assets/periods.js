/**
 * A section's controls for choosing a topic, and one of its days, weeks or months.
 * `periodsOf(topic)` gives the lists by unit, and `onChange` is called after every choice.
 */
class PeriodChooser {
  constructor(section, periodsOf, onChange) {
    Object.assign(this, { section, periodsOf, onChange, slider: $("[type=range]", section), unit: "all" });
    this.topicList = $("[name=topic]", section);
    this.topicList.onchange = () => this.choose(this.unit, this.place);
    this.slider.oninput = () => this.choose(this.unit, this.period.start);
    for (const button of $$("[data-unit]", section)) button.onclick = () => this.choose(button.dataset.unit, this.place);
    const span = [Math.min(...topics.map(({ span }) => span[0])), Math.max(...topics.map(({ span }) => span[1]))];
    onDate($("[type=date]", section), span, (midnight) => this.choose(this.unit === "all" ? "day" : this.unit, midnight));
    this.place = this.topic.points[0]?.start ?? this.topic.span[1] - 1;
  }

  get topic() {
    return topics[this.topicList.value];
  }

  get periods() {
    return this.periodsOf(this.topic)[this.unit];
  }

  get period() {
    return this.periods[this.slider.value];
  }

  /** The dates that the period really covers. */
  get dates() {
    return covered(this.period.start, this.period.end);
  }

  /** Show the period that holds a time, or else the nearest. The time is kept for the next change of unit. */
  choose(unit, place) {
    if (!this.periodsOf(this.topic)[unit].length) unit = "all";
    Object.assign(this, { unit, place });
    const distances = this.periods.map(({ start, end }) => Math.max(start - place, place - end + 1, 0));
    Object.assign(this.slider, { max: distances.length - 1, disabled: distances.length < 2 });
    this.slider.value = distances.indexOf(Math.min(...distances));
    this.slider.ariaValueText = this.dates;
    for (const button of $$("[data-unit]", this.section)) {
      button.ariaPressed = button.dataset.unit === unit;
      button.disabled = !this.periodsOf(this.topic)[button.dataset.unit].length;
    }
    this.onChange();
  }
}
