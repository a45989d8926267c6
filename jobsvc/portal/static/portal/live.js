// How htmx refreshes a page: without disturbing its reader, and saying so when it cannot.

const trouble = document.getElementById("trouble");
const isPoll = ({ requestConfig }) => ["live", "watch"].includes(requestConfig.elt.id);
let lastAnswer;
let lastFailed;

function report(message, { offerLogin = false } = {}) {
  trouble.hidden = !message;
  trouble.querySelector("span").textContent = message;
  trouble.querySelector("a").hidden = !offerLogin;
}

function isInUse(region) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && region.contains(selection.anchorNode);
  return isSelected || region.querySelector("select:focus:hover");
}

document.addEventListener("htmx:configRequest", ({ detail: { verb, formData } }) => {
  if (verb !== "get") return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event.detail) && (document.hidden || isInUse(event.target))) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "live" || detail.isError) return;
  if (isPoll(detail)) detail.shouldSwap = detail.serverResponse !== lastAnswer;
  lastAnswer = detail.serverResponse;
});

document.addEventListener("htmx:afterRequest", ({ detail: { successful, requestConfig: { elt } } }) => {
  if (!successful) lastFailed = elt;
  // That the navigation is up to date says nothing of the rest of the page.
  else if (elt.id !== "watch" || elt === lastFailed) report("");
});
for (const type of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, () => report("The service does not answer, so this page may be out of date."));
}
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (xhr.status === 401) return report("You are logged out. This page is kept as it is.", { offerLogin: true });
  if (xhr.status < 500 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) {
    return report(xhr.responseText);
  }
  const isTooLarge = xhr.status === 400 || xhr.status === 413;
  report(isTooLarge ? "This is too large for the portal; send it with the jobsvc command."
    : `The service answered with error ${xhr.status}. This page is kept as it is; try again shortly.`);
});
