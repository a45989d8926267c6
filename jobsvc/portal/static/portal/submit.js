// The page that submits a job: ties what the check found to the inputs.

const form = document.getElementById("composer");
const review = document.getElementById("review");
let unfolded = [];
let hasUnsentWork = "unsent" in form.dataset;

function reveal(input) {
  input.closest("details")?.setAttribute("open", "");
  input.focus();
}

function markInputs() {
  for (const field of form.querySelectorAll(".field")) {
    const input = field.querySelector("input, select, textarea");
    input.setAttribute("aria-invalid", Boolean(field.querySelector(".note.error")));
  }
}

review.addEventListener("click", ({ target }) => {
  const id = target.closest("[data-input]")?.dataset.input;
  if (id) reveal(document.getElementById(id));
});
review.addEventListener("htmx:beforeSwap", () => {
  unfolded = [...review.querySelectorAll("details[open]")].map(({ id }) => id);
});
review.addEventListener("htmx:afterSwap", ({ detail }) => {
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  markInputs();
  const wasRefused = detail.requestConfig.elt.id !== "draft";
  const wrong = form.querySelector("[aria-invalid=true]");
  if (wasRefused) reveal(wrong ?? review);
});

// A check that was refused for now leaves a verdict on older text, so that goes, and the check is repeated.
const draft = document.getElementById("draft");
let nextCheck;
draft.addEventListener("htmx:beforeRequest", () => clearTimeout(nextCheck));
draft.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (xhr.status !== 429) return;
  const badge = Object.assign(document.createElement("span"), { className: "badge cancelled", textContent: "Not checked yet" });
  document.getElementById("outcome").replaceChildren(badge);
  review.replaceChildren();
  nextCheck = setTimeout(() => draft.dispatchEvent(new Event("input")), 1000 * (xhr.getResponseHeader("Retry-After") ?? 5));
});

// Enter in a one-line field would submit a job that is half written.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input:not([type=file])")) event.preventDefault();
});
// Back brings the inputs as they were left, with a check that was made before.
addEventListener("pageshow", ({ persisted }) => {
  const isBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (isBack || hasUnsentWork) draft.dispatchEvent(new Event("recheck"));
});

form.addEventListener("input", () => (hasUnsentWork = true));
form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")) hasUnsentWork = false;
});
addEventListener("beforeunload", (event) => hasUnsentWork && event.preventDefault());
markInputs();
