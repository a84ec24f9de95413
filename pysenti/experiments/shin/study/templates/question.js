// Shows one question and takes its answer. No template literals: Mechanical Turk reads them as variables.
"use strict";

const byId = (id) => document.getElementById(id);
const KEY_HELP = {
  any: "A number marks a label, or unmarks it. Enter confirms.",
  initial: "Press Y or N.",
  search: "Type to narrow the list, move with \u2191 and \u2193, and press Enter.",
  order: "Press the numbers from best to worst. Backspace undoes. Enter confirms.",
};

// Each rater gets an order of their own, so that a liking for one position cannot pass for agreement.
function shuffled(values, seed) {
  let state = 0;
  const mix = (value) => {
    state = Math.imul(state ^ value, 0x9e3779b1) + 1;
    state = Math.imul(state ^ (state >>> 15), 0x85ebca6b);
    return (state ^= state >>> 13) >>> 0;
  };
  for (const letter of seed) mix(letter.codePointAt(0));
  return values.map((value) => [mix(value), value]).sort((a, b) => a[0] - b[0]).map((pair) => pair[1]);
}

// `items` and `task.choices` are escaped HTML. An answer is the options' numbers, from 1, or "none".
// Returns the handler of key presses.
function ask({ task, photoUrl, items, seed, earlier, onAnswer }) {
  const { picking, choices } = task;
  const single = choices.length > 0;
  const search = byId("search");
  const options = (single ? choices : items).map((html, index) => {
    const element = Object.assign(document.createElement("div"), { role: "option", innerHTML: html });
    element.onclick = () => pick(index);
    return { element, html, text: element.textContent.toLowerCase() };
  });
  const order = single ? [...options.keys()] : shuffled([...options.keys()], seed);
  let listed = order;
  let picked = earlier && earlier !== "none" ? earlier.split(" ").map((number) => number - 1) : [];
  let cursor = -1;

  const photo = Object.assign(new Image(), { src: photoUrl, alt: "The photo to judge" });
  photo.onerror = () => photo.replaceWith("This photo did not load, so it cannot be rated: " + photoUrl);
  const finished = () => picking === "any" || picked.length === (single ? 1 : options.length);

  function draw() {
    listed.forEach((index, place) => {
      const { element, html, text } = options[index];
      const key = picking === "initial" ? text[0].toUpperCase() : !single && place < 9 ? place + 1 : "";
      const rank = picked.indexOf(index) + 1;
      const verdict = single || !rank ? "" : picking === "order" ? "rank " + rank : "not appropriate";
      element.innerHTML = "<b>" + verdict + "</b>" + (key && "<kbd>" + key + "</kbd>") + "<span>" + html + "</span>";
      element.className = place === cursor ? "cursor" : "";
      element.setAttribute("aria-selected", rank > 0);
    });
    byId("options").replaceChildren(...listed.map((index) => options[index].element));
    options[listed[cursor]]?.element.scrollIntoView({ block: "nearest" });
    byId("confirm").disabled = !finished();
    byId("confirm").textContent = picking === "any" && !picked.length ? "All are appropriate" : "Confirm";
  }

  function confirm() {
    if (finished() && photo.naturalWidth) onAnswer(picked.map((index) => index + 1).join(" ") || "none");
  }

  function pick(index) {
    if (index === undefined) return;
    if (single) picked = [index];
    else picked = picked.includes(index) ? picked.filter((other) => other !== index) : [...picked, index];
    draw();
    if (single) confirm();
  }

  search.oninput = () => {
    const typed = search.value.trim().toLowerCase();
    const fit = (index) => (options[index].text === typed ? 0 : options[index].text.startsWith(typed) ? 1 : 2);
    listed = order.filter((index) => options[index].text.includes(typed)).sort((a, b) => fit(a) - fit(b));
    cursor = typed ? 0 : -1;
    draw();
  };
  search.value = "";
  search.hidden = picking !== "search";
  byId("photo").replaceChildren(photo);
  byId("caption").innerHTML = single ? items.join("") : "";
  byId("caption").hidden = picking !== "initial";
  byId("options").className = picking;
  byId("confirm").hidden = single;
  byId("confirm").onclick = confirm;
  byId("keys").textContent = KEY_HELP[picking];
  draw();
  document.activeElement.blur();
  search.focus();

  function actionOf(key) {
    const move = (step) => {
      cursor = Math.max(0, Math.min(listed.length - 1, cursor + step));
      draw();
    };
    if (key === "ArrowDown") return () => move(1);
    if (key === "ArrowUp") return () => move(-1);
    if (key === "Enter") return single ? () => pick(listed[cursor]) : confirm;
    if (picking === "search") return search.focus();
    if (key === " ") return () => pick(listed[cursor]);
    if (key === "Backspace" && !single) return () => pick(picked.at(-1));
    const index = single ? order.find((index) => options[index].text[0] === key.toLowerCase()) : listed[key - 1];
    return index === undefined ? null : () => pick(index);
  }

  return (event) => {
    const pressesButton = event.target.matches("button") && ["Enter", " "].includes(event.key);
    if (pressesButton || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const action = actionOf(event.key);
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not answer one question after another.
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  };
}
