// Takes a rater through STUDY, keeps their answers in the browser, and saves them to a file.
const COUNT = STUDY.questions.length;
let rater = null;
let position = 0; // COUNT is the closing screen
let answers = []; // by question, [answer, revision]; revisions tell which of two saved files is the later
let answerKey = () => {};

// An entry for each answer keeps writing quick in a large study, and two tabs from undoing each other.
const entry = (name) => [STUDY.id, rater.toLowerCase(), name].join("/");
const stored = (name) => JSON.parse(localStorage.getItem(entry(name)));
const pictureUrl = (index) => "photos/" + STUDY.questions[index][0];
const unanswered = (from) => answers.findIndex((answer, index) => index >= from && !answer);

// A full or forbidden storage lands here, and the page stays on the question that it could not keep.
window.onerror = (message) => {
  byId("problem").textContent = "Something failed. Save your answers now. " + message;
  byId("problem").hidden = false;
};

function begin(name, first) {
  rater = name;
  loadAnswers();
  sessionStorage.setItem(STUDY.id, name);
  byId("start").hidden = true;
  byId("rating").hidden = false;
  show(first ?? stored("position") ?? 0);
}

function loadAnswers() {
  answers = STUDY.questions.map((_, index) => stored(index));
}

function leave() {
  sessionStorage.removeItem(STUDY.id);
  location.reload();
}

function show(index) {
  position = Math.max(0, Math.min(COUNT, index));
  const done = answers.filter(Boolean).length;
  const atEnd = position === COUNT;
  const place = atEnd ? "" : `question ${position + 1}${answers[position] ? " (answered)" : ""}, `;
  byId("progress").textContent = `${rater}: ${place}${done} of ${COUNT} answered`;
  byId("question").hidden = atEnd;
  byId("end").hidden = !atEnd;
  if (atEnd) {
    const rest = done < COUNT ? ` Next (→) goes to the ${COUNT - done} without an answer.` : "";
    byId("end").textContent = "That was the last question. Press Enter to save your answers." + rest;
    answerKey = () => {};
    byId("save").focus();
  } else {
    answerKey = ask({
      task: STUDY.task,
      photoUrl: pictureUrl(position),
      items: STUDY.questions[position][1],
      seed: entry(position),
      earlier: answers[position]?.[0],
      onAnswer: record,
    });
    if (position + 1 < COUNT) new Image().src = pictureUrl(position + 1);
  }
  localStorage.setItem(entry("position"), position);
}

function record(answer) {
  const revised = [answer, (stored(position)?.[1] ?? 0) + 1];
  localStorage.setItem(entry(position), JSON.stringify(revised));
  answers[position] = revised;
  const next = unanswered(position);
  show(next < 0 ? COUNT : next);
}

function save() {
  loadAnswers();
  const name = `"${rater.replaceAll('"', '""')}"`;
  const rows = answers.flatMap((answer, index) => (answer ? [`${STUDY.id},${name},${index + 1},${answer}\n`] : []));
  const file = new Blob(["\ufeffstudy,rater,question,answer,revision\n", ...rows], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: `${STUDY.id}-${rater}.csv` };
  Object.assign(document.createElement("a"), link).click();
  if (position < COUNT) byId("save").blur(); // so that Enter goes on answering
}

const back = () => show(position - 1);
const skip = () => show(position === COUNT && unanswered(0) >= 0 ? unanswered(0) : position + 1);
for (const [id, action] of Object.entries({ back, skip, save, leave })) byId(id).onclick = action;

byId("start").onsubmit = (event) => {
  event.preventDefault();
  begin(byId("rater").value.trim().replace(/\s+/g, " "), byId("first").value ? byId("first").value - 1 : null);
};

document.onkeydown = (event) => {
  if (!rater) return;
  const plain = event.altKey || byId("search").value ? {} : { ArrowLeft: back, ArrowRight: skip, Escape: leave };
  const action = (event.ctrlKey || event.metaKey ? { s: save, S: save } : plain)[event.key];
  if (!action) return answerKey(event);
  event.preventDefault();
  action();
};

if (sessionStorage.getItem(STUDY.id)) begin(sessionStorage.getItem(STUDY.id));
