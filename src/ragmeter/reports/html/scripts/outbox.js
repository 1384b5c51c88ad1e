// Judgments and notes on their way to the viewer. Each stays in the browser's storage until the
// viewer has confirmed it, so a closed tab or a stopped viewer loses nothing.
//
// A change is {id, trial, field, value, seen}. Its field is a criterion or "note", and `seen` holds
// the values that it may replace. The viewer refuses to replace any other.

import { send } from "./requests.js";
import { allRecalled, remember } from "./storage.js";

const RETRY_MS = 1500;
const BETWEEN_SAVES_MS = 150;
// While the viewer is away, only the first and the latest tries can have reached it.
const ENDS_SEEN = 3;
const TAB = `${Date.now()}-${Math.random()}`;

// They outlive the review page, and go on saving behind other pages.
const outboxes = new Map();

/** `sitting` is {run, created, reviewer, settle}, which goes with every change. */
export function outboxOf(sitting) {
  const prefix = `ragmeter outbox ${JSON.stringify(sitting)}`;
  if (!outboxes.has(prefix)) outboxes.set(prefix, new Outbox(sitting, prefix));
  return outboxes.get(prefix);
}

/** Wait until every change has been tried once. */
export function outboxesTried() {
  return Promise.all([...outboxes.values()].map((each) => each.flush()));
}

function fieldKey({ id, trial, field }) {
  return JSON.stringify([id, trial, field]);
}

function bothNotes(theirs, ours) {
  if (theirs.includes(ours)) return theirs;
  return ours.includes(theirs) ? ours : `${theirs}\n${ours}`;
}

class Outbox {
  waiting = new Map();
  /** Why the last try failed, or null. */
  trouble = null;
  /** Changes that met a value from another window, as {...change, current}, until they are shown. */
  clashes = [];
  onProgress = () => {};
  #flushing = null;
  #retry = null;

  constructor(sitting, prefix) {
    this.sitting = sitting;
    this.prefix = prefix;
    for (const [key, left] of allRecalled(prefix)) {
      const earlier = this.waiting.get(fieldKey(left));
      if (earlier && left.field === "note") left.value = bothNotes(earlier.value, left.value);
      if (this.#keep(left)) remember(key, null);
    }
    addEventListener("pagehide", () => {
      for (const change of this.waiting.values()) this.#send(change, true).catch(() => {});
    });
    addEventListener("beforeunload", (event) => this.trouble && event.preventDefault());
  }

  /** `before` is the value that the page showed until now. */
  put({ id, trial }, field, value, before) {
    const seen = this.waiting.get(fieldKey({ id, trial, field }))?.seen ?? [before];
    this.#keep({ id, trial, field, value, seen });
    if (!this.trouble) this.flush();
    this.onProgress();
  }

  hasFailed({ id, trial }, field) {
    return this.trouble !== null && this.waiting.has(fieldKey({ id, trial, field }));
  }

  flush() {
    this.#flushing ??= this.#sendAll().finally(() => (this.#flushing = null));
    return this.#flushing;
  }

  async #sendAll() {
    clearTimeout(this.#retry);
    while (this.waiting.size) {
      let trouble = null;
      for (const key of [...this.waiting.keys()])
        await this.#deliver(key).catch((error) => (trouble = error.message));
      this.trouble = trouble;
      this.onProgress();
      if (trouble) {
        this.#retry = setTimeout(() => this.flush(), RETRY_MS);
        return;
      }
      if (this.waiting.size) await new Promise((resume) => setTimeout(resume, BETWEEN_SAVES_MS));
    }
  }

  async #deliver(key) {
    const sent = this.waiting.get(key);
    // It may arrive although its answer does not, and must not then count as somebody else's.
    if (!sent.seen.includes(sent.value)) sent.seen.push(sent.value);
    if (sent.seen.length > 2 * ENDS_SEEN) sent.seen.splice(ENDS_SEEN, 1);
    this.#keep(sent);
    const { changed_elsewhere: current } = await this.#send(sent);
    const latest = this.waiting.get(key);
    if (current === undefined) {
      if (latest === sent) this.#drop(sent);
      else this.#keep({ ...latest, seen: [sent.value] });
    } else if (latest.field === "note") {
      const value = bothNotes(current, latest.value);
      this.#keep({ ...latest, value, seen: [current] });
      this.clashes.push({ ...latest, current: value });
    } else {
      this.#drop(latest);
      this.clashes.push({ ...latest, current });
    }
    this.onProgress();
  }

  #send({ id, trial, field, value, seen }, keepalive = false) {
    const what = field === "note" ? { note: value } : { judgments: { [field]: value } };
    return send("review", { ...this.sitting, id, trial, seen, ...what }, { keepalive });
  }

  #keep(change) {
    this.waiting.set(fieldKey(change), change);
    return remember(`${this.prefix} ${TAB} ${fieldKey(change)}`, change);
  }

  #drop(change) {
    this.waiting.delete(fieldKey(change));
    remember(`${this.prefix} ${TAB} ${fieldKey(change)}`, null);
  }
}
