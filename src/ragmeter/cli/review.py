"""Using people's verdicts: `review`, `calibrate` and `feedback`."""

import argparse
from collections.abc import Collection, Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path
from shlex import quote
from shutil import get_terminal_size

from msgspec.structs import asdict

from ragmeter.cli import flags, output
from ragmeter.config.load import config_from_dict
from ragmeter.config.sections import ReadOptions
from ragmeter.errors import RagmeterError
from ragmeter.reports.blocks import WIDTH, to_text
from ragmeter.reports.run_blocks import review_line
from ragmeter.review.document import Judgment, Review, ReviewSet
from ragmeter.review.file import count_reviews, read_reviews, save_judgments
from ragmeter.review.sample import SAMPLE_SIZE, draw_sample
from ragmeter.store.run_folder import open_run
from ragmeter.text.safe import counted, one_line

_ANSWERS: dict[str, Judgment] = {
    **dict.fromkeys(("y", "yes"), True),
    **dict.fromkeys(("n", "no"), False),
    **dict.fromkeys(("u", "unsure"), "unsure"),
}
_MOVES = {"s": 1, "skip": 1, "b": -1, "back": -1}
_KEYS = (
    "Type y (yes), n (no) or u (unsure), then any note, and Enter. Each answer is saved at once.\n"
    "Also: s skips a question, b goes back, q quits."
)


def review_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run")
    add(
        "--sample",
        type=flags.positive,
        metavar="N",
        help=f"the sample's size, which can grow later; default: {SAMPLE_SIZE}",
    )
    add("--seed", type=int, metavar="N", help="default: the run's seed")
    add(
        "--criteria",
        type=lambda text: text.replace(",", " ").split(),
        metavar="A,B",
        help="what to ask, such as correct,grounded; default: what the run's metrics measure",
    )
    add("--format", choices=("json", "csv"), help="default: json, or that of the existing file")
    add("-i", "--interactive", action="store_true", help="ask for the judgments in the terminal")
    flags.add_json(parser)


def review_command(args: argparse.Namespace) -> int:
    saved = open_run(args.run)
    reviews = draw_sample(saved, args.sample, args.seed, args.criteria, args.format)
    size = sum(not review.picked for review in reviews.reviews)
    if args.sample and size != args.sample:
        why = "it never shrinks" if size > args.sample else "the run has no more to review"
        output.warn([f"the sample has {counted(size, 'response')}, because {why}."])
    if args.interactive:
        _interview(args.run, reviews, args.criteria or reviews.rubric)
        reviews = read_reviews(args.run)
    counts = count_reviews(reviews)
    if args.json:
        head = {"format": 1, "path": reviews.path, "seed": reviews.seed, "rubric": reviews.rubric}
        output.emit_json(head | asdict(counts))
        return 0
    name = quote(str(args.run))
    lines = [f"{reviews.path}: {counted(size, 'response')} to judge as {', '.join(reviews.asked)}."]
    lines.append(review_line(counts))
    if counts.pending or counts.partial:
        lines.append(
            f"Fill in that file, or answer here with: ragmeter review {name} --interactive"
        )
    lines.append(f"Then check the metrics with: ragmeter calibrate {name}")
    output.emit_blocks(["\n".join(lines)])
    return 0


def _interview(folder: Path, reviews: ReviewSet, criteria: Collection[str]) -> None:
    questions = [
        (number, review, name)
        for number, review in enumerate(reviews.reviews, 1)
        for name in review.unanswered
        if name in criteria
    ]
    at, on_screen = 0, None
    if questions:
        output.say(_KEYS)
    while at < len(questions):
        number, review, name = questions[at]
        if review is not on_screen:
            on_screen = review
            _show_review(review, f"{number} of {len(reviews.reviews)}")
        _say_wrapped(f"{name}: {reviews.rubric[name]}")
        word, note = _typed("y/n/u> ")
        if word in ("q", "quit"):
            return
        if word in _ANSWERS:
            _save(folder, review, {name: _ANSWERS[word]}, note and f"{name}: {note}")
            at += 1
        elif word in _MOVES:
            at = max(at + _MOVES[word], 0)
        else:
            output.say(_KEYS)


def _typed(prompt: str) -> tuple[str, str]:
    """Return the first word of a line, and the rest. The end of the input means quit."""
    try:
        word, _, rest = input(prompt).strip().partition(" ")
    except EOFError:
        output.say("")
        return "q", ""
    return word.lower().rstrip(",.:"), rest.strip()


def _save(folder: Path, review: Review, judgments: dict[str, Judgment], remark: str) -> None:
    """Save an answer. If the file was broken meanwhile, hold the answer until it is mended."""
    while True:
        try:
            save_judgments(folder, review.key, judgments, remark=remark)
        except RagmeterError as error:
            output.say(f"Your answer is not saved yet. {error}")
            if _typed("Press Enter to try again, or q to quit> ")[0] in ("q", "quit"):
                raise
        else:
            return


def _show_review(review: Review, place: str) -> None:
    parts: dict[str, Sequence[str | None]] = {
        "Earlier turns": review.history,
        "Question": [review.question],
        "Contexts": review.contexts,
        "References": review.references,
        "Expected status": [review.expected_status],
        "SQL": [review.sql],
        "Answer": [review.answer if review.answer != "" else "(empty)"],
        "Note": [review.note],
    }
    output.say(f"\n--- {place}: {one_line(review.id, 60)} ---")
    for title, texts in parts.items():
        if lines := [f"  {line}" for text in texts if text for line in text.split("\n")]:
            _say_wrapped("\n".join([title, *lines]))
    output.say("")


def _say_wrapped(text: str) -> None:
    output.say(to_text([text], min(get_terminal_size((WIDTH, 24)).columns, WIDTH)))


def _criterion(text: str) -> tuple[str, str]:
    metric, _, criterion = text.partition("=")
    if not metric or not criterion:
        raise argparse.ArgumentTypeError(f"{text!r} is not METRIC=CRITERION")
    return metric, criterion


def _metric_threshold(text: str) -> tuple[str, float]:
    metric, _, value = text.partition("=")
    with suppress(ValueError):
        if isfinite(number := float(value)):
            return metric, number
    raise argparse.ArgumentTypeError(f"{text!r} is not METRIC=NUMBER")


def calibrate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run")
    add(
        "--reviews",
        type=Path,
        metavar="PATH",
        help="a review file, or another run of the same answers; default: the run's own",
    )
    add(
        "--against",
        type=_criterion,
        action="append",
        default=[],
        metavar="METRIC=CRITERION",
        help="compare a metric with this criterion",
    )
    add(
        "--threshold",
        type=_metric_threshold,
        action="append",
        default=[],
        metavar="METRIC=X",
        help="the score at which a metric says yes",
    )
    add("--full", action="store_true", help="list every disagreement")
    add("--format", choices=("text", "markdown", "json"), default="text", help="default: text")
    flags.add_json(parser)


def calibrate_command(args: argparse.Namespace) -> int:
    from ragmeter.review.calibration import calibrate
    from ragmeter.review.calibration_blocks import calibration_blocks

    found = calibrate(open_run(args.run), args.reviews, dict(args.against), dict(args.threshold))
    output.warn(found.warnings)
    if args.json or args.format == "json":
        output.emit_json(found)
    else:
        blocks = calibration_blocks(found, full=args.full)
        output.emit_blocks(blocks, markdown=args.format == "markdown")
    return 0


def feedback_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file", type=Path, metavar="FILE", help="thumbs and pairwise votes, or - for standard input"
    )
    add(
        "--export",
        type=Path,
        metavar="FILE",
        help="add the thumbs-down questions to this JSONL file of cases",
    )
    add("--start", type=Path, metavar="FILE", help="ratings to go on from, as --json prints them")
    add("--format", choices=("text", "markdown", "json"), default="text", help="default: text")
    flags.add_json(parser)
    flags.add_reading(parser)


def feedback_command(args: argparse.Namespace) -> int:
    from ragmeter.feedback import feedback, feedback_blocks

    flags = {key: value for key in ReadOptions.__struct_fields__ if (value := vars(args).get(key))}
    options = config_from_dict({"read": flags}).read
    found = feedback(args.file, dict(args.map or ()), options, args.start, args.export)
    output.warn(found.warnings)
    if args.json or args.format == "json":
        output.emit_json(found)
    else:
        output.emit_blocks(feedback_blocks(found), markdown=args.format == "markdown")
    return 0
