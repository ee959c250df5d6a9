// A long list of labelled checkboxes, with a search box and the buttons data-tick="all" and "none".
import { on } from "./dom.js";

/** Calls `counted` after each change of ticks, and returns the function that filters. `fits(label)` narrows the search. */
export function checklist(list, search, counted, fits = () => true) {
  const rows = [...list.querySelectorAll(":scope > label")].map((label) => ({
    label,
    text: `${label.textContent} ${label.dataset.tags ?? ""}`.toLowerCase(),
  }));

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const { label, text } of rows) label.hidden = !fits(label) || !words.every((word) => text.includes(word));
    list.querySelector("[data-no-match]").hidden = rows.some(({ label }) => !label.hidden);
  }

  search.addEventListener("input", filter);
  // Enter would send the form before the choice is made.
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  list.addEventListener("change", counted);
  on("click", "[data-tick]", (button) => {
    for (const { label } of rows) if (!label.hidden && !label.control.disabled) label.control.checked = button.dataset.tick === "all";
    counted();
  });
  counted();
  return filter;
}
