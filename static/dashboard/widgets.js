// Menus, tabs, copy buttons and the search box's key.
import { on } from "./dom.js";

const beside = (element, all, step) => all.at((all.indexOf(element) + step) % all.length);

function place(menu) {
  const anchor = document.querySelector(`[popovertarget="${menu.id}"]`).getBoundingClientRect();
  const left = menu.dataset.align === "start" ? anchor.left : anchor.right - menu.offsetWidth;
  const fitsBelow = anchor.bottom + menu.offsetHeight + 8 < innerHeight;
  menu.style.left = `${Math.max(8, Math.min(left, innerWidth - menu.offsetWidth - 8))}px`;
  menu.style.top = `${Math.max(8, fitsBelow ? anchor.bottom + 4 : anchor.top - menu.offsetHeight - 4)}px`;
}

const placeOpenMenus = () => document.querySelectorAll(".menu:popover-open").forEach(place);
on("beforetoggle", ".menu", () => requestAnimationFrame(placeOpenMenus));
addEventListener("scroll", placeOpenMenus, { capture: true, passive: true });
addEventListener("resize", placeOpenMenus);

const choicesIn = (menu) => [...menu.querySelectorAll("a, button")];
on("toggle", ".menu:popover-open", (menu) => menu.contains(document.activeElement) || choicesIn(menu)[0].focus({ preventScroll: true }));
// The focus stays in an open menu. Escape closes it, and the browser gives the focus back to its button.
on("keydown", ".menu", (menu, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Tab: event.shiftKey ? -1 : 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  beside(event.target, choicesIn(menu), step).focus();
});

function selectTab(chosen) {
  for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.dispatchEvent(new Event("tabselected", { bubbles: true }));
}

on("click", "[role=tab]", selectTab);
on("keydown", "[role=tab]", (tab, event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const next = beside(tab, [...tab.parentElement.querySelectorAll("[role=tab]")], step);
  next.focus();
  selectTab(next);
});

on("click", "[data-copy]", async (button) => {
  const source = button.parentElement.querySelector("code");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // Plain HTTP on another machine has no clipboard API.
    getSelection().selectAllChildren(source);
    document.execCommand("copy");
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector(".search input");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
