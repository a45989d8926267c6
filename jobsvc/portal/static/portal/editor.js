// Makes a plain text area an editor: line numbers, marked lines, indentation and files.

const [text, numbers, marks, review, file, fileProblem] = [
  "text", "numbers", "marks", "review", "file", "file-problem",
].map((id) => document.getElementById(id));

function numberLines() {
  numbers.textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
}

function markLines() {
  const rows = [...review.querySelectorAll("[data-line]")].map(({ dataset }) => {
    const row = Object.assign(document.createElement("div"), { className: dataset.level });
    row.style.setProperty("--number", dataset.line);
    return row;
  });
  // Errors come first, and are to be painted last.
  marks.replaceChildren(...rows.reverse());
}

function selectLine(number) {
  const lines = text.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).trimStart().length, end);
  text.scrollTop = number * parseFloat(getComputedStyle(text).lineHeight) - text.clientHeight / 2;
}

async function open(chosen) {
  const limit = Number(file.dataset.maxBytes);
  let problem = "";
  if (chosen.size > limit) {
    problem = `${chosen.name} is larger than ${limit / 2 ** 20} MiB; keep data in an image or a volume.`;
  } else {
    try {
      text.value = new TextDecoder("utf-8", { fatal: true }).decode(await chosen.arrayBuffer());
      text.dispatchEvent(new Event("input", { bubbles: true }));
    } catch {
      problem = `${chosen.name} is not UTF-8; save the file as UTF-8.`;
    }
  }
  Object.assign(fileProblem, { textContent: problem, hidden: !problem });
  file.value = "";
}

text.addEventListener("input", numberLines);
// After Back, the browser has put the text in again by the time of the check.
review.addEventListener("htmx:afterSwap", numberLines);
text.addEventListener("scroll", () => {
  numbers.style.translate = marks.style.translate = `0 ${-text.scrollTop}px`;
});
// Tab is left alone, as it is the keyboard's way out.
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  const line = text.value.slice(0, text.selectionStart).split("\n").at(-1);
  const indent = line.match(/^ */)[0];
  // Unlike setting the value, this can be undone.
  if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
});
text.addEventListener("drop", (event) => {
  const [dropped] = event.dataTransfer.files;
  if (!dropped) return;
  event.preventDefault();
  open(dropped);
});
file.addEventListener("change", () => file.files.length && open(file.files[0]));
review.addEventListener("click", ({ target }) => {
  if (target.closest(".jump")) selectLine(Number(target.closest("[data-line]").dataset.line));
});
review.addEventListener("htmx:afterSwap", markLines);
numberLines();
markLines();
