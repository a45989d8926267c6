// The ticked jobs. They stay ticked while a refresh, a search or another page has them out of sight.

const [bar, count, clear] = ["selection", "selected-count", "clear-selection"].map((id) => document.getElementById(id));
const key = `ticked ${location.pathname}`;
const boxes = () => [...document.querySelectorAll("[data-job]")];
// Names by id. They are kept until the service has answered, which an expired login may prevent.
const ticked = new Map(document.querySelector(".notice.selection") ? [] : JSON.parse(sessionStorage.getItem(key)));

function show() {
  const shown = boxes();
  for (const box of shown) box.checked = ticked.has(box.value);
  const inSight = shown.filter((box) => box.checked).length;
  const all = document.getElementById("select-all");
  if (all) all.checked = inSight > 0 && inSight === shown.length;

  bar.hidden = !ticked.size;
  count.textContent = `${ticked.size} selected` + (inSight < ticked.size ? `, ${ticked.size - inSight} not shown` : "");
  for (const button of bar.querySelectorAll("[data-verb]")) {
    button.value = [...ticked.keys()].join(",");
    button.dataset.confirm = `${button.dataset.verb} ${ticked.size} job${ticked.size === 1 ? "" : "s"}?`;
    button.dataset.names = [...ticked.values()].join(", ");
  }
  sessionStorage.setItem(key, JSON.stringify([...ticked]));
}

document.getElementById("live").addEventListener("change", ({ target }) => {
  for (const box of target.id === "select-all" ? boxes() : [target]) {
    if (target.checked) ticked.set(box.value, box.dataset.job);
    else ticked.delete(box.value);
  }
  show();
});
clear.addEventListener("click", () => {
  ticked.clear();
  show();
});
document.addEventListener("htmx:afterSwap", show);
show();
