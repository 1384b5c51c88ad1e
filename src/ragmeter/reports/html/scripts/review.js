// Reviewing by keyboard. No automatic score is shown here, so that none sways the reviewer.

import { caseLink, casePart, noAnswer, questionParts } from "./case.js";
import { contextList } from "./contexts.js";
import { fill, h, said } from "./dom.js";
import { fixed, words } from "./format.js";
import { ask, send } from "./requests.js";
import { go, param } from "./route.js";
import { button, code, heading, icon, keyHints, notice, prose } from "./widgets.js";

const CHOICES = [
  { key: "y", text: "Yes", value: true, tone: "good" },
  { key: "n", text: "No", value: false, tone: "bad" },
  { key: "u", text: "Unsure", value: "unsure", tone: "unsure" },
];
const REVIEW_HINTS = [
  ["y n u", "yes, no, unsure"],
  ["x", "clear"],
  ["h l", "previous, next question"],
  ["j k", "next, previous case"],
  ["t", "note"],
];

/** `onSaved` is told of each change to the review file, and `reopen` draws the tab afresh. */
export async function reviewTab(run, source, { onSaved, reopen }) {
  const { rubric, reviews } = await ask("reviews", { run });
  const draw = () => send("sample", { run }).then(onSaved).then(reopen);
  if (!reviews.length && !param("case")) return { content: invitation(draw) };
  const save = (review, change) =>
    send("review", { run, id: review.id, trial: review.trial, ...change }).then(onSaved);
  return reviewer(reviews, rubric, source, save, draw);
}

function drawButton(draw) {
  const trouble = h("div", { role: "alert" });
  const start = () => draw().catch((error) => fill(trouble, notice("error", error.message)));
  return h("div", button("primary", start, "Draw a random sample"), trouble);
}

function invitation(draw) {
  const about =
    "Judge a random sample of this run's answers yourself. `ragmeter calibrate` then tells how far " +
    "the automatic scores agree with you. The reviews are saved beside the run, and never change it.";
  return h("div.page.invitation", heading("Review", prose(about)), drawButton(draw));
}

function reviewer(reviews, rubric, source, save, draw) {
  const pane = h("article.case", { "aria-label": "The case to review", tabindex: 0 });
  const questions = h("div.criteria");
  const progress = h("p.muted");
  const status = h("div.small.muted", { role: "status" });
  const note = h("textarea", {
    "aria-label": "Note",
    placeholder: "Note",
    onchange: () => saveNote(),
  });
  let [review, criterion, saving, failed] = [null, 0, Promise.resolve(), false];

  const names = () => Object.keys(review.judgments);
  const isOpen = (each) => Object.values(each.judgments).includes(null);
  const moveTo = (each) => each && go({ ...caseLink(each), tab: "review" }, { replace: true });
  const stepBy = (by) => void (review && moveTo(reviews[reviews.indexOf(review) + by]));

  /** Save in the order of the key presses. `undo` takes back a change that could not be saved. */
  function queue(change, undo) {
    const about = review;
    const confirm = () => saving === turn && !failed && fill(status, "All changes are saved.");
    const complain = (error) => {
      undo();
      failed = true;
      fill(status, notice("error", `${about.id} was not saved. ${error.message}`));
      if (status.isConnected) moveTo(about);
    };
    const turn = saving.then(() => save(about, change)).then(confirm, complain);
    [saving, failed] = [turn, false];
    fill(status, "Saving…");
  }

  function saveNote() {
    if (!review || note.value === review.note) return;
    const [about, before] = [review, review.note];
    about.note = note.value;
    queue({ note: note.value }, () => (about.note = before));
  }

  function judge(value, at = criterion) {
    if (!review) return;
    const [{ judgments }, name] = [review, names()[at]];
    const before = judgments[name];
    judgments[name] = value;
    queue({ judgments: { [name]: value } }, () => (judgments[name] = before));
    const done = value !== null && before === null && !isOpen(review);
    focusOn(value === null ? at : at + 1);
    if (done) moveTo(reviews.slice(reviews.indexOf(review)).find(isOpen) ?? reviews.find(isOpen));
  }

  function focusOn(at) {
    if (!review) return;
    criterion = Math.min(Math.max(at, 0), names().length - 1);
    const block = (name, place) =>
      criterionBlock(name, rubric[name], review.judgments[name], place === criterion, (value) =>
        judge(value, place),
      );
    fill(questions, names().map(block));
    const open = reviews.filter(isOpen).length;
    const left = open ? `${fixed(open)} to go` : "all done";
    fill(
      progress,
      h("b", `Case ${fixed(reviews.indexOf(review) + 1)} of ${fixed(reviews.length)}`),
      `, ${left}`,
    );
  }

  async function update() {
    const wanted = wantedReview(reviews, rubric, isOpen);
    // The keys do nothing until the case is on screen.
    review = null;
    const detail = await source.detail(wanted.id, wanted.trial);
    if (wanted !== wantedReview(reviews, rubric, isOpen)) return;
    if (!detail)
      return fill(pane, notice("warn", `The run has no case with the id "${wanted.id}".`));
    review = wanted;
    fill(pane, blindCase(detail, review)).scrollTop = 0;
    note.value = review.note;
    focusOn(Object.values(review.judgments).indexOf(null));
  }

  const pager = h(
    "div.choices",
    button("", () => stepBy(-1), icon("back"), "Previous"),
    button("", () => stepBy(1), "Next", icon("next")),
  );
  const unsampled = reviews.every((each) => each.picked) && drawButton(draw);
  const form = h("div.review-form", progress, questions, note, pager, status, unsampled);
  return {
    content: h(
      "div.workspace",
      h("h1.unseen", "Review"),
      h("div.split.review.reading", pane, form),
      keyHints(REVIEW_HINTS),
    ),
    update: () => update().catch((error) => fill(status, notice("error", error.message))),
    keys: {
      ...Object.fromEntries(
        CHOICES.map(({ key, value }) => [key, (event) => event.repeat || judge(value)]),
      ),
      x: () => judge(null),
      h: () => focusOn(criterion - 1),
      l: () => focusOn(criterion + 1),
      j: () => stepBy(1),
      k: () => stepBy(-1),
      t: () => note.focus(),
    },
  };
}

/** The review that the address names, added as picked if need be, or else the first open one. */
function wantedReview(reviews, rubric, isOpen) {
  if (!param("case")) return reviews.find(isOpen) ?? reviews[0];
  const [id, trial] = [param("case"), parseInt(param("trial"), 10) || 1];
  let review = reviews.find((each) => each.id === id && each.trial === trial);
  if (!review) {
    review = { id, trial, note: "", picked: true, judgments: {} };
    reviews.push(review);
  }
  for (const name of review.picked ? Object.keys(rubric) : []) review.judgments[name] ??= null;
  return review;
}

function criterionBlock(name, question, judgment, current, onJudge) {
  const choice = ({ key, text, value, tone }) => {
    const element = button(
      tone,
      () => onJudge(value),
      icon(tone),
      text,
      h("kbd", { "aria-hidden": "true" }, key),
    );
    element.ariaPressed = String(judgment === value);
    return element;
  };
  return h(
    "div.criterion",
    { role: "group", "aria-label": name, "aria-current": current && "true" },
    h("p", h("b", `${words(name)}. `), question),
    h("div.choices", CHOICES.map(choice)),
  );
}

function blindCase({ case: asked, record: { response } }, { id, picked }) {
  const contexts = response.contexts ?? response.retrieved ?? [];
  return [
    h(
      "p.case-head",
      said("span.case-id", id),
      picked && h("span.muted", "picked, so not part of the random sample"),
    ),
    questionParts(asked),
    asked.expected_status === "not_in_docs" &&
      h("p.cause-line", "The documents do not answer this, so declining is right."),
    casePart("Answer", response.answer ? said("div.answer", response.answer) : noAnswer(response)),
    response.sql && casePart("SQL", code(response.sql)),
    contexts.length > 0 && casePart("Contexts", contextList(contexts, { isOpen: () => true }).list),
  ];
}
