"use strict";
// Users' text reaches the page only as text nodes and attribute values, never as markup.
const STEP = 60, BARS = 8, BINS = 20, MOST_OPTIONS = 1000;
// Plutchik's own colours, one for each three emotions.
const EMOTION_COLOURS = ["#e0ad12", "#7db82f", "#2a9460", "#2b9fc9", "#4a68d1", "#9b5fc9", "#dd4a55", "#eb8531"];

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const grid = byId("grid"), dialog = document.querySelector("dialog");
const waiting = grid.querySelector("template");
const cards = [...grid.querySelectorAll("figure"), ...(waiting ? waiting.content.children : [])];
const has = column => data.columns.includes(column);
const spaced = label => String(label).replaceAll("_", " ");
const signed = value => (value < 0 ? "" : "+") + value.toFixed(2);
const percent = share => Math.round(100 * share) + "%";
const whole = number => number.toLocaleString("en");
const mean = values => values.reduce((sum, value) => sum + value, 0) / values.length;
const present = value => value !== null && value !== undefined && value !== "";

const places = new Map(data.columns.map((column, place) => [column, place]));
const photos = data.rows.map((row, index) => ({
  row, card: cards[index], labels: data.labels[index], group: data.groups && data.groups[index],
  get(column) { return row[places.get(column)]; },
}));
// Captions have no pairs, and their terms take that part.
const labelKind = data.labelColumns.length ? "pair" : "term";
if (labelKind === "term") for (const photo of photos) photo.labels = [photo.get("term")].filter(present);
const hasLabels = photos.some(photo => photo.labels.length);
const labelPlaces = new Set(data.labelColumns.map(([label]) => places.get(label)));
const emotions = data.emotions.filter(has);
const reach = Math.ceil(Math.max(1, ...valuesOf(photos, "sentiment").map(Math.abs)));
let selection = photos, opened = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function valuesOf(some, column) {
  return some.map(photo => photo.get(column)).filter(present);
}

function commonest(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) || 0) + 1);
  return [...counts].sort((first, second) => second[1] - first[1]);
}

// ---- Filtering and sorting

function fillSelect(id, everything, options) {
  byId(id).replaceChildren(new Option(everything, ""), ...options.map(([text, value]) => new Option(text, value)));
  byId(id).hidden = !options.length;
}

function textOf(photo) {
  const texts = () => photo.row.filter((cell, place) => typeof cell === "string" && !labelPlaces.has(place));
  return photo.text ??= ` ${plainWords([...texts(), ...photo.labels, photo.group ?? ""].join(" ")).join(" ")} `;
}

function plainWords(text) {
  return text.normalize("NFKC").toLowerCase().split(/[^\p{L}\p{M}\p{N}]+/u).filter(Boolean);
}

// A whole word where some photo has it, so that "cat" does not find "catch". Otherwise any part of one.
function wordTest(word) {
  const isWhole = photo => [" ", "s ", "es "].some(ending => textOf(photo).includes(" " + word + ending));
  return photos.some(isWhole) ? isWhole : photo => textOf(photo).includes(word);
}

function update() {
  const [pair, group, polarity, order] = ["pair", "group", "polarity", "sort"].map(id => byId(id).value);
  const tests = plainWords(byId("word").value).map(wordTest);
  selection = photos.filter(photo =>
    (!pair || photo.labels.includes(pair)) && (!group || photo.group === group) &&
    (!polarity || photo.get("polarity") === polarity) && tests.every(test => test(photo)));
  if (order) {
    const sign = order.startsWith("-") ? -1 : 1, column = order.replace(/^-/, "");
    const key = photo => present(photo.get(column)) ? sign * photo.get(column) : -Number.MAX_VALUE;
    selection.sort((first, second) => key(second) - key(first));
  }
  const of = selection.length < photos.length ? `${whole(selection.length)} of ` : "";
  byId("count").textContent = `${of}${whole(photos.length)} photo${photos.length === 1 ? "" : "s"}`;
  byId("none").hidden = selection.length > 0;
  grid.replaceChildren();
  showUpTo(STEP);
  drawCharts();
}

function showUpTo(count) {
  grid.append(...selection.slice(grid.children.length, count).map(photo => photo.card));
  byId("more").hidden = grid.children.length === selection.length;
}

function applyButton(button) {
  const select = byId(button.dataset.filter), value = button.value, panel = button.closest("section");
  if (![...select.options].some(option => option.value === value)) select.add(new Option(spaced(value), value));
  select.value = select.value === value ? "" : value;
  update();
  // The charts have been drawn anew, so the keyboard's place moves to the new button.
  [...panel.querySelectorAll("button")].find(other => other.value === value)?.focus();
}

// ---- Charts

function filterButton(filter, value, className, ...children) {
  const button = element("button", { type: "button", value, className }, ...children);
  button.dataset.filter = filter;
  return button;
}

// Each entry is a name, a value and the value's text.
function bars(entries, filter) {
  const longest = Math.max(...entries.map(entry => entry[1]), Number.MIN_VALUE);
  return entries.map(([name, value, text]) => {
    const bar = element("i", { style: `width: ${100 * value / longest}%` });
    if (emotions.includes(name)) bar.style.background = EMOTION_COLOURS[Math.floor(data.emotions.indexOf(name) / 3)];
    const parts = [element("span", { title: spaced(name) }, spaced(name)), bar, element("small", {}, text)];
    return filter ? filterButton(filter, name, "", ...parts) : element("div", {}, ...parts);
  });
}

function emotionBars(some, count, filter) {
  const means = emotions.map(name => [name, mean(valuesOf(some, name))]).filter(([, value]) => value >= 0);
  means.sort((first, second) => second[1] - first[1]);
  return bars(means.slice(0, count).map(([name, value]) => [name, value, value.toFixed(2)]), filter);
}

function histogram(some) {
  const bins = Array.from({ length: BINS }, () => []);
  for (const photo of some) {
    bins[Math.min(BINS - 1, Math.floor((photo.get("sentiment") / reach + 1) / 2 * BINS))].push(photo);
  }
  const tallest = Math.max(...bins.map(bin => bin.length)), edge = place => signed((2 * place / BINS - 1) * reach);
  const chart = element("div", { className: "histogram" }, ...bins.map((bin, place) => element("i", {
    className: commonest(valuesOf(bin, "polarity"))[0]?.[0] ?? (place < BINS / 2 ? "negative" : "positive"),
    title: `${edge(place)} to ${edge(place + 1)}: ${whole(bin.length)}`,
    style: `height: ${100 * bin.length / tallest}%`,
  })));
  chart.setAttribute("role", "img");
  chart.setAttribute("aria-label", "Photos by sentiment, from lowest to highest: " + bins.map(bin => bin.length).join(", "));
  const ticks = [`\u2212${reach}`, "0", `+${reach}`].map(tick => element("span", {}, tick));
  return [chart, element("small", { className: "ticks" }, ...ticks)];
}

function sentimentChart() {
  const rated = selection.filter(photo => present(photo.get("sentiment")));
  const polarities = valuesOf(selection, "polarity"), counts = new Map(commonest(polarities));
  const found = data.polarities.filter(name => counts.has(name));
  const legend = element("div", { className: "legend" }, ...found.map(name =>
    filterButton("polarity", name, name, `${percent(counts.get(name) / polarities.length)} ${name}`)));
  if (!rated.length) {
    const shares = found.map(name => element("i", { className: name, style: `flex: ${counts.get(name)}` }));
    return [element("div", { className: "shares" }, ...shares), legend];
  }
  const average = element("b", {}, signed(mean(valuesOf(rated, "sentiment"))));
  return [element("p", { className: "headline" }, average, "on average"), ...histogram(rated), legend];
}

function drawCharts() {
  const pairs = commonest(selection.flatMap(photo => photo.labels)).slice(0, BARS);
  const charts = {
    "sentiment-chart": (has("sentiment") || has("polarity")) && sentimentChart(),
    "emotion-chart": emotions.length && emotionBars(selection, BARS, "sort"),
    "pair-chart": hasLabels && bars(pairs.map(([name, count]) => [name, count, whole(count)]), "pair"),
  };
  for (const [id, parts] of Object.entries(charts)) {
    byId(id).hidden = !parts;
    byId(id).lastElementChild.replaceChildren(...(parts || []));
  }
}

// ---- One photo

function openPhoto(place) {
  const photo = selection[place];
  if (!photo) return;
  opened = place;
  const copies = selector => [...photo.card.querySelectorAll(selector)].map(part => document.importNode(part, true));
  const section = (title, parts) => parts.length ? [element("h3", {}, title), element("div", { className: "bars" }, ...parts)] : [];
  const scored = data.labelColumns.filter(([label]) => present(photo.get(label)))
    .map(([label, score]) => [photo.get(label), photo.get(score), Number(photo.get(score)).toFixed(3)]);
  const drawn = new Set(["caption", "error", ...emotions, ...data.labelColumns.flat()]);
  const facts = data.columns.filter(column => !drawn.has(column) && present(photo.get(column)))
    .flatMap(column => [element("dt", {}, column), element("dd", {}, String(photo.get(column)))]);
  byId("large").replaceChildren(...copies("img"));
  byId("details").replaceChildren(
    ...copies("p:not(.labels)"), element("dl", {}, ...facts),
    ...section("Pairs", bars(scored)), ...section("Emotions", emotionBars([photo], emotions.length)));
  byId("place").textContent = `${whole(place + 1)} of ${whole(selection.length)}`;
  if (!dialog.open) dialog.showModal();
}

// ---- Saving

function csvCell(value) {
  const text = String(value ?? "");
  const isFormula = typeof value === "string" && /^'*\s*[=+@-]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  const guarded = isFormula ? "'" + text : text;
  return /[",\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function save() {
  const lines = [data.columns, ...selection.map(photo => photo.row)].map(row => row.map(csvCell).join(",") + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  element("a", { href, download: "selection.csv" }).click();
}

// ---- Start

const counted = values => commonest(values).slice(0, MOST_OPTIONS).map(([name, count]) => [`${spaced(name)} (${whole(count)})`, name]);
fillSelect("pair", `Any ${labelKind}`, counted(photos.flatMap(photo => photo.labels)));
fillSelect("group", "Any group", counted(data.groups || []));
fillSelect("polarity", "Any polarity", counted(valuesOf(photos, "polarity")));
fillSelect("sort", "In the given order", [
  ...(has("sentiment") ? [["Most positive first", "sentiment"], ["Most negative first", "-sentiment"]] : []),
  ...["arousal", "confidence", ...emotions].filter(has).map(name => [`Most ${name} first`, name]),
]);
byId("pair-chart").firstElementChild.textContent = `Commonest ${labelKind}s`;
byId("controls").hidden = false;
byId("word").addEventListener("input", update);
byId("controls").addEventListener("change", event => event.target.matches("select") && update());
byId("controls").addEventListener("reset", () => setTimeout(update));
byId("controls").addEventListener("submit", event => event.preventDefault());
byId("save").addEventListener("click", save);
byId("more").addEventListener("click", () => {
  const first = grid.children.length;
  showUpTo(first + STEP);
  grid.children[first].querySelector("button").focus();
});
new IntersectionObserver(([more]) => more.isIntersecting && showUpTo(grid.children.length + STEP), { rootMargin: "600px" })
  .observe(byId("more"));
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button"), card = target.closest("figure");
  if (button?.dataset.filter) applyButton(button);
  else if (card) openPhoto([...grid.children].indexOf(card));
  else if (button?.id === "previous" || button?.id === "next") openPhoto(opened + (button.id === "next" ? 1 : -1));
  else if (button?.id === "close" || target === dialog) dialog.close();
});
dialog.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") openPhoto(opened + (key === "ArrowRight" ? 1 : -1));
});
dialog.addEventListener("close", () => {
  showUpTo(opened + 1);
  selection[opened].card.querySelector("button").focus();
});
update();
