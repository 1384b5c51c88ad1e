"""A plan, for reading."""

from ragmeter.records.plan import PlanSummary, TokenEstimate
from ragmeter.reports.blocks import Block, Heading, number
from ragmeter.text.safe import counted


def plan_blocks(plan: PlanSummary) -> list[Block]:
    splits = ", ".join(f"{count:,} {split}" for split, count in plan.splits.items())
    named = f' in the set "{plan.cases_name}"' if plan.cases_name else ""
    lines = [
        f"Cases: {plan.cases:,}{named} ({splits})",
        f"Target: {plan.target}, {counted(plan.calls, 'call')} "
        f"({counted(plan.trials, 'trial')} per case), call cap {plan.call_cap:,}",
        f"Estimate: {_estimate(plan.estimate)}",
        *(
            [f"Judge: {counted(plan.judge.calls, 'call')}, {_estimate(plan.judge)}"]
            if plan.judge
            else []
        ),
        f"Metrics: {', '.join(plan.metrics)}",
        *plan.notes,
    ]
    hashes = {"cases": plan.cases_sha256, **plan.fingerprints}
    return [
        Heading(
            " ".join(filter(None, ["Plan", plan.name, plan.level and f"at the {plan.level} level"]))
        ),
        "\n".join(lines),
        "\n".join(f"{name}: {digest[:16]}" for name, digest in hashes.items()),
        f"plan_sha256: {plan.plan_sha256}",
    ]


def _estimate(estimate: TokenEstimate) -> str:
    if not estimate.input_tokens and not estimate.output_tokens:
        return "no tokens and no cost"
    cost = "no prices are configured" if estimate.cost is None else f"cost {number(estimate.cost)}"
    tokens = f"{estimate.input_tokens:,} input and {estimate.output_tokens:,} output tokens"
    return f"about {tokens}; {cost}. This assumes {estimate.assumes}."
