// An editor says when it has unsaved changes, and saves on Ctrl+S.

const form = document.getElementById("item-form");
const unsaved = document.getElementById("unsaved");

if (unsaved) {
  form.addEventListener("input", () => (unsaved.hidden = false));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
}
