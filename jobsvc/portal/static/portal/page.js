// Menus, the confirmation dialog, and other small behaviours that markup asks for by an attribute.

const byId = (id) => document.getElementById(id);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

byId("theme").value = document.documentElement.dataset.theme;
on("change", "#theme", ({ value }) => {
  localStorage.setItem("theme", value);
  document.documentElement.dataset.theme = value;
});

on("click", "#open-menu", (button) => {
  button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
});
document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
on("keydown", ".menu[open]", (menu, { key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// The button whose question is being asked.
let asking;
const commentKey = () => `comment ${asking.formAction}`;
on("click", "[data-confirm]", (button, event) => {
  event.preventDefault();
  const { formAction, className, textContent, name, value, dataset } = (asking = button);
  Object.assign(byId("confirm-yes"), { formAction, className, textContent, name, value });
  byId("confirm-question").textContent = dataset.confirm;
  Object.assign(byId("confirm-names"), { textContent: dataset.names, hidden: !dataset.names });
  byId("confirm-detail").textContent = dataset.detail;
  byId("confirm-comment").hidden = !("comment" in dataset);
  byId("comment").value = sessionStorage.getItem(commentKey()) ?? "";
  byId("confirm").showModal();
});
// It is still there after a slip of the Escape key, or an expired login.
on("input", "#comment", ({ value }) => sessionStorage.setItem(commentKey(), value));
on("click", "#confirm-yes", (_, event) => {
  if (asking.getAttribute("form") === "act") return;
  event.preventDefault();
  asking.form.requestSubmit(asking);
});
on("click", "#confirm-no", () => byId("confirm").close());

// The second of a double click would act twice, or be refused and hide the answer to the first.
let sentAt = -Infinity;
on("submit", "form[method=post]:not([hx-post])", (_, event) => {
  if (event.timeStamp - sentAt < 2000) event.preventDefault();
  else sentAt = event.timeStamp;
});

on("change", "[data-submits]", (field) => field.form.requestSubmit());

on("click", "[data-copy]", async (button) => {
  const source = document.querySelector(button.dataset.copy);
  const label = button.querySelector("span");
  // Browsers offer the clipboard only over HTTPS.
  if (!navigator.clipboard) return getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), 1500);
});

// Back may bring a page out of the browser's memory, as it was left.
addEventListener("pagehide", () => {
  byId("shown-once")?.remove();
  byId("confirm").close();
});
