// The log viewer. It follows and resumes as docs/logs.md describes.

const FIRST_LINES = 2000;
const MOST_LINES = 5000;
const LONGEST_LINE = 20000;
const RETRY_MILLISECONDS = 3000;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

const [view, status, follow, filter] = ["log", "log-status", "log-follow", "log-filter"].map((id) =>
  document.getElementById(id),
);
// The time of the last whole line, and the row of one that has not ended yet.
let resumeAfter = "";
let openRow = null;
let reading = null;
let hasEnded = false;

class Refusal extends Error {}

function split(line) {
  const space = line.indexOf(" ");
  return space < 0 ? [line, ""] : [line.slice(0, space), line.slice(space + 1)];
}

// A progress bar redraws its line after a carriage return, so only the last drawing counts.
function lastDrawing(text) {
  return text.slice(text.replace(/\r+$/, "").lastIndexOf("\r") + 1).slice(0, LONGEST_LINE + 1);
}

function applyFilter(row) {
  row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
}

function rowOf(line) {
  const [time, text] = split(line);
  const drawn = lastDrawing(text);
  const row = document.createElement("div");
  row.textContent = drawn.replace(TERMINAL_CODES, "").replaceAll("\r", "") + (drawn.length > LONGEST_LINE ? "…" : "");
  row.dataset.time = new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });
  row.classList.toggle("ours", text.startsWith("[jobsvc] "));
  applyFilter(row);
  return row;
}

function show(lines, unfinished) {
  const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 40;
  openRow?.remove();
  view.append(...lines.slice(-MOST_LINES).map(rowOf));
  openRow = unfinished.includes(" ") ? view.appendChild(rowOf(unfinished)) : null;
  for (let extra = view.childElementCount - MOST_LINES; extra > 0; extra--) view.firstElementChild.remove();
  if (isAtEnd) view.scrollTop = view.scrollHeight;
}

function say(text) {
  const isCut = view.childElementCount >= FIRST_LINES;
  const sentence = text + (isCut ? " Only the last lines are shown; the download has all." : "");
  if (status.textContent !== sentence) status.textContent = sentence;
}

async function readOnce(signal) {
  const address = new URL(view.dataset.source, location);
  const options = { timestamps: true, follow: follow.checked, heartbeat: follow.checked };
  const start = resumeAfter ? { after: resumeAfter } : { tail: FIRST_LINES };
  for (const pair of Object.entries({ ...options, ...start })) address.searchParams.set(...pair);

  const response = await fetch(address, { signal, headers: { "HX-Request": "true" } });
  if (response.status === 401) throw new Refusal("You are logged out. Reload the page to log in.");
  if (response.status === 429 || response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal(await response.text());

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    if (follow.checked) say(view.childElementCount ? "Following." : "Waiting for the first line…");
    const { value, done } = await reader.read();
    if (done) return;
    const parts = (unfinished + value).split("\n");
    unfinished = parts.pop().replace(/ (.*)/s, (_, text) => ` ${lastDrawing(text)}`);
    const lines = parts.filter(Boolean);
    if (lines.length) [resumeAfter] = split(lines.at(-1));
    show(lines, unfinished);
  }
}

async function read() {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  while (!signal.aborted) {
    try {
      await readOnce(signal);
      hasEnded = true;
      return say(view.childElementCount ? "End of the log." : "This container has written nothing.");
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal) return say(error.message);
      say("The log cannot be read just now. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

follow.addEventListener("change", () => {
  if (follow.checked) {
    view.scrollTop = view.scrollHeight;
    return read();
  }
  reading.abort();
  say("Paused.");
});
filter.addEventListener("input", () => [...view.children].forEach(applyFilter));
// A follower holds a thread of the server, and one of the few connections that a browser allows a site.
document.addEventListener("visibilitychange", () => {
  if (!follow.checked || hasEnded) return;
  if (document.hidden) reading.abort();
  else read();
});
read();
