// Watches a walk through the page by Tab. Returns how many presses a round takes; `keyboardFaults()` then reports.
() => {
  const scope = document.querySelector("dialog[open], .menu:popover-open") ?? document;
  const describe = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 110);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true }) && !element.closest("[inert]");
  const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex='0']";
  // Arrow keys reach the other tabs and radio buttons of a group.
  const stops = [...scope.querySelectorAll(CONTROLS)].filter(
    (each) => isShown(each) && !each.matches(":disabled, [role=tab][aria-selected=false], [type=radio]:not(:checked)"),
  );
  const reached = new Set();
  const faults = [];
  const hasRing = (element) => element && getComputedStyle(element).outlineStyle !== "none" && parseFloat(getComputedStyle(element).outlineWidth) > 0;

  function isCovered(element) {
    return ![...element.getClientRects()].some(({ left, right, top, bottom }) => {
      const middle = (from, to, most) => (Math.max(from, 0) + Math.min(to, most)) / 2;
      const found = document.elementFromPoint(middle(left, right, innerWidth), middle(top, bottom, innerHeight));
      return found && (element.contains(found) || found.contains(element) || element.closest("tr")?.contains(found) || found.closest(".toast"));
    });
  }

  function look() {
    const element = document.activeElement;
    if (element === document.body || reached.has(element)) return;
    reached.add(element);
    if (![element, element.parentElement, element.closest("tr")].some(hasRing)) faults.push(`no focus ring: ${describe(element)}`);
    if (isCovered(element)) faults.push(`focused out of sight: ${describe(element)}`);
    if (element.tabIndex > 0) faults.push(`out of the page's order: ${describe(element)}`);
  }
  onkeyup = look;
  // From the top, since the way round through the browser's own controls takes its own time.
  stops[0].focus({ focusVisible: true });
  if (stops[0].tabIndex === 0) look();
  window.keyboardFaults = () => {
    const clickable = [...scope.querySelectorAll("body *")].filter((each) => getComputedStyle(each).cursor === "pointer" && isShown(each));
    return [
      ...faults,
      ...stops.filter((each) => each.isConnected && !reached.has(each)).map((each) => `not reached by Tab: ${describe(each)}`),
      ...clickable.filter((each) => !each.closest(`${CONTROLS}, label`)).map((each) => `for the mouse only: ${describe(each)}`),
    ];
  };
  // A date has a stop for each of its parts, and a player for each of its buttons.
  return stops.length + 8 * scope.querySelectorAll("[type=datetime-local], audio").length + 6;
}
