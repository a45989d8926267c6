// Writes times in the reader's own zone, and keeps the relative ones current.

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
const clock = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function span(seconds, units = 2) {
  const parts = [];
  for (const [unit, size] of UNITS) {
    if (parts.length || seconds >= size) parts.push(Math.floor(seconds / size) + unit);
    seconds %= size;
  }
  return parts.slice(0, units).filter((part) => !part.startsWith("0")).join(" ") || "0s";
}

function describe(moment, style) {
  const age = (Date.now() - moment) / 1000;
  if (style === "clock") return clock.format(moment);
  if (style === "since") return span(Math.max(age, 0));
  if (Math.abs(age) > 14 * 86400) return day.format(moment);
  if (age < -30) return `in ${span(-age)}`;
  return age < 60 ? "just now" : `${span(age, 1)} ago`;
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function update() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    time.title ||= exact.format(moment);
    write(time, describe(moment, time.dataset.style));
  }
  for (const element of document.querySelectorAll("[data-seconds]")) write(element, span(+element.dataset.seconds));
}

update();
setInterval(update, 1000);
document.addEventListener("htmx:afterSwap", update);
