// The <daglens-schedule> custom element. A classic script that loads after widget_element.js.

if (!customElements.get("daglens-schedule")) {
  /** A table of schedules, and the timeline whose label is in `data-period`. */
  class ScheduleWidget extends DagLensWidget {
    connectedCallback() {
      super.connectedCallback();
      this.style.display = "block";
      this.style.marginBlock = "1em";
      this.build();
    }

    initialize() {
      this.buttons = [...this.frame.querySelectorAll("[data-period]")];
      for (const button of this.buttons) button.addEventListener("click", () => this.showPeriod(button));
      const initialButton = this.buttons.find(({ dataset }) => dataset.period === this.dataset.period) ?? this.buttons[0];
      if (initialButton) this.showPeriod(initialButton);
    }

    showPeriod(selectedButton) {
      this.dataset.period = selectedButton.dataset.period;
      for (const button of this.buttons) button.setAttribute("aria-pressed", button === selectedButton);
      this.queryShadow("#period").replaceChildren(this.cloneTemplate("data-timeline", this.dataset.period));
    }
  }

  customElements.define("daglens-schedule", ScheduleWidget);
}
