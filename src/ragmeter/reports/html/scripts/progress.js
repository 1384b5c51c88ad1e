// A run that is not finished.

import { fill, h, said } from "./dom.js";
import { amount, counted, dotted, duration, fixed, when } from "./format.js";
import { bar } from "./plots.js";
import { poll } from "./requests.js";
import { answerCard, badge, heading, notice, section, sign } from "./widgets.js";

const PROGRESS_PAUSE_MS = 1000;
const SILENT_S = 90;
const RESUME_ADVICE = "If the run was stopped, repeat its command with `--resume`.";

/** `reopen` is called once the run has finished. */
export function progressPage(folder, first, reopen) {
  const content = h("div.page");
  let latest = first;
  const draw = (progress) => {
    if (progress.kind !== "progress") return reopen();
    latest = progress;
    fill(content, progressParts(folder, progress));
  };
  const complain = (error) =>
    fill(content, progressParts(folder, latest), notice("error", error.message));
  draw(first);
  return {
    title: folder,
    content,
    close: poll("run", { run: folder }, PROGRESS_PAUSE_MS, draw, complain),
  };
}

function progressParts(folder, progress) {
  const { name, created, total, recorded, errors, outcomes, recent } = progress;
  const { calls_per_s: pace, idle_s: idle } = progress;
  const scored = Object.values(outcomes).reduce((sum, count) => sum + count, 0);
  const stepCard = (title, done, ...grounds) =>
    answerCard(title, `${fixed(done)} of ${fixed(total)}`, bar(done / total), grounds);
  const left =
    pace &&
    recorded < total &&
    idle < SILENT_S &&
    `about ${duration(((total - recorded) / pace) * 1000)} left`;
  const excuse =
    scored < total ? "" : "Every case is scored, but ablations can take minutes more. ";
  const tally = Object.entries(outcomes).map(([outcome, count]) =>
    badge(outcome, `${fixed(count)} ${outcome}`),
  );
  const reply = ({ id, text, failed, latency_ms: ms }) =>
    h(
      failed ? "div.row" : "div.row.bare",
      failed && sign("error"),
      said("span.row-title", text || "No answer"),
      h("span.row-note", dotted(id, ms != null && duration(ms))),
    );
  return [
    heading(name ?? folder, `Begun ${when(created)}. The report opens here when the run ends.`),
    idle >= SILENT_S &&
      notice(
        "warn",
        `Nothing has been written for ${duration(idle * 1000)}. ${excuse}${RESUME_ADVICE}`,
      ),
    h(
      "div.answers",
      recorded != null &&
        stepCard(
          "Recorded",
          recorded,
          h(
            "p.muted",
            dotted(
              counted(errors, "error"),
              pace && `${amount(Number(pace.toPrecision(2)))} a second`,
              left,
            ),
          ),
        ),
      stepCard(
        "Scored",
        scored,
        scored ? h("p.legend", tally) : h("p.muted", "Nothing is scored yet."),
      ),
    ),
    recent.length > 0 && section("Latest replies", null, h("div.card.flush", recent.map(reply))),
  ];
}
