// The log viewer. It follows and resumes as docs/logs.md describes.

const FIRST_LINES = 2000;
const MOST_LINES = 5000;
const LONGEST_LINE = 20000;
const RETRY_MILLISECONDS = 3000;
const TYPING_MILLISECONDS = 400;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

const [view, status, follow, filter] = ["log", "log-status", "log-follow", "log-filter"].map((id) =>
  document.getElementById(id),
);
// The time of the last whole line, and the row of one that has not ended yet.
let resumeAfter = "";
let openRow = null;
let reading = null;
let hasEnded = false;
// What the lines shown contain.
let sought = "";
let typing;

const job = () => document.getElementById("standing").dataset;
const standing = () => `${job().state} ${job().attempt}`;
// How the job stood when the latest reading began.
let readAt;

class Refusal extends Error {}

function split(line) {
  const space = line.indexOf(" ");
  return space < 0 ? [line, ""] : [line.slice(0, space), line.slice(space + 1)];
}

// A progress bar redraws its line after a carriage return, so only the last drawing counts.
function lastDrawing(text) {
  return text.slice(text.replace(/\r+$/, "").lastIndexOf("\r") + 1).slice(0, LONGEST_LINE + 1);
}

function isSought(line) {
  return split(line)[1].replace(TERMINAL_CODES, "").toLowerCase().includes(sought.toLowerCase());
}

function rowOf(line) {
  const [time, text] = split(line);
  const drawn = lastDrawing(text);
  const row = document.createElement("div");
  row.textContent = drawn.replace(TERMINAL_CODES, "").replaceAll("\r", "") + (drawn.length > LONGEST_LINE ? "…" : "");
  row.dataset.time = new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });
  row.classList.toggle("ours", text.startsWith("[jobsvc] "));
  return row;
}

function show(lines, unfinished) {
  const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 40;
  openRow?.remove();
  view.append(...lines.filter(isSought).slice(-MOST_LINES).map(rowOf));
  openRow = unfinished.includes(" ") && isSought(unfinished) ? view.appendChild(rowOf(unfinished)) : null;
  for (let extra = view.childElementCount - MOST_LINES; extra > 0; extra--) view.firstElementChild.remove();
  if (isAtEnd) view.scrollTop = view.scrollHeight;
}

function say(text) {
  const isCut = view.childElementCount >= (sought ? MOST_LINES : FIRST_LINES);
  const sentence = text + (isCut ? " Only the last lines are shown; the download has all." : "");
  if (status.textContent !== sentence) status.textContent = sentence;
}

function sayFollowing() {
  if (view.childElementCount) return say("Following.");
  say(sought ? `No line contains “${sought}” so far.` : "Waiting for the first line…");
}

function sayEnded() {
  if (sought && !view.childElementCount) return say(`No line contains “${sought}”.`);
  if (job().state === "suspended") return say("The job is suspended. Its log goes on when it is resumed.");
  if (view.childElementCount) return say("End of the log.");
  say(job().attempt === "0" ? "The job has not started." : "This container has written nothing.");
}

async function readOnce(signal) {
  const address = new URL(view.dataset.source, location);
  const options = { timestamps: true, follow: follow.checked, heartbeat: follow.checked };
  const start = resumeAfter ? { after: resumeAfter } : sought ? {} : { tail: FIRST_LINES };
  for (const pair of Object.entries({ ...options, ...start })) address.searchParams.set(...pair);

  const response = await fetch(address, { signal, headers: { "HX-Request": "true" } });
  if (response.status === 401) throw new Refusal("You are logged out. Reload the page to log in.");
  if (response.status === 429 || response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal(await response.text());

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    if (follow.checked) sayFollowing();
    const { value, done } = await reader.read();
    signal.throwIfAborted();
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
  [hasEnded, readAt] = [false, standing()];
  while (!signal.aborted) {
    try {
      await readOnce(signal);
      if (follow.checked && standing() !== readAt) return read();
      hasEnded = true;
      return sayEnded();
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
// The page has only the end of the log, so a search reads it all again.
filter.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    [sought, resumeAfter, openRow] = [filter.value, "", null];
    view.replaceChildren();
    say(sought ? "Searching…" : "Loading…");
    read();
  }, TYPING_MILLISECONDS);
});
// The log of a suspended job ends, and goes on when someone resumes it.
document.addEventListener("htmx:afterSwap", () => {
  if (hasEnded && follow.checked && standing() !== readAt) read();
});
// A follower holds a thread of the server, and one of the few connections that a browser allows a site.
document.addEventListener("visibilitychange", () => {
  if (!follow.checked || hasEnded) return;
  if (document.hidden) reading.abort();
  else read();
});
read();
