"""What `feedback` says, as blocks."""

from msgspec.structs import asdict

from ragmeter.records.feedback import Feedback, SystemRating
from ragmeter.records.summary import Table
from ragmeter.reports.blocks import Block
from ragmeter.text.safe import counted, one_line


def feedback_blocks(feedback: Feedback) -> list[Block]:
    read = f"{counted(feedback.thumbs, 'thumb')} and {counted(feedback.pairs, 'pairwise vote')}."
    if feedback.without_vote:
        read += f" {counted(feedback.without_vote, 'row')} had no vote."
    lines = ["Glicko-2 ratings. The range is two deviations to each side."]
    if feedback.thumbs:
        lines[0] += " At 1500, half of the thumbs are up."
    if len(feedback.ratings) > 1 and feedback.comparable:
        first, second = feedback.ratings[:2]
        lead = "is clearly ahead of" if first.low > second.high else "is not clearly ahead of"
        lines.append(one_line(f"{first.system} {lead} {second.system}."))
    if export := feedback.export:
        known = f" {export.known:,} more were there already." if export.known else ""
        lines.append(one_line(f"Added {counted(export.added, 'case')} to {export.path}.{known}"))
    elif any(each.down for each in feedback.ratings):
        lines.append("To keep the thumbs-down questions as cases, add: --export FILE.jsonl")
    return [read, Table("", [_row(each, feedback) for each in feedback.ratings]), "\n".join(lines)]


def _row(each: SystemRating, feedback: Feedback) -> dict[str, object]:
    row: dict[str, object] = {
        "system": each.system,
        "rating": f"{each.rating:.0f}",
        "deviation": round(each.deviation),
        "range": f"{each.low:.0f} to {each.high:.0f}",
    }
    if feedback.thumbs:
        share = each.share_up and asdict(each.share_up)
        row |= {"up": each.up, "down": each.down, "share up": share}
    if feedback.pairs:
        row |= {"won": each.wins, "lost": each.losses, "tied": each.ties}
    return row
