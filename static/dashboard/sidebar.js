// On a phone the sidebar opens over the page, which is out of reach meanwhile.
import { on } from "./dom.js";

const sidebar = document.getElementById("sidebar");
const opener = document.querySelector("[data-sidebar]");
const isOpen = () => opener?.ariaExpanded === "true";

function show(open) {
  if (open === isOpen()) return;
  sidebar.classList.toggle("open", open);
  opener.ariaExpanded = open;
  for (const behind of document.querySelectorAll("#main, .crumbs, .skip")) behind.inert = open;
  (open ? sidebar.querySelector("button") : opener).focus();
}

on("click", ".sheet", (_, { target }) => show(opener.contains(target) && !isOpen()));
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && !target.closest(".menu") && show(false));
matchMedia("(max-width: 800px)").addEventListener("change", () => show(false));

// In a low window the sidebar scrolls.
const current = sidebar?.querySelector("[aria-current]");
if (current) current.parentElement.scrollTop = current.offsetTop - current.parentElement.offsetHeight;
