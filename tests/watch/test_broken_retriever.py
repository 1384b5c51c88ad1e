"""A service, traced by the real OpenTelemetry SDK, whose retriever breaks while it is watched."""

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from support.command import ragmeter
from support.watching import QUICK, Watching, until

KIND = "openinference.span.kind"
TEAS = {"sencha": 2, "oolong": 4, "assam": 3, "rooibos": 6, "jasmine": 3}
ELSEWHERE = "The car park closes at midnight."


class Exporter(SpanExporter):
    def __init__(self, watching):
        self.watching = watching

    def export(self, spans):
        status, _ = self.watching.post(encode_spans(spans).SerializeToString())
        return SpanExportResult.SUCCESS if status == 200 else SpanExportResult.FAILURE


class Service:
    def __init__(self, watching):
        self.index = {tea: f"Steep {tea} for {minutes} minutes." for tea, minutes in TEAS.items()}
        self.provider = TracerProvider(shutdown_on_exit=False)
        batches = BatchSpanProcessor(Exporter(watching), schedule_delay_millis=600_000)
        self.provider.add_span_processor(batches)
        self.span = self.provider.get_tracer("tea").start_as_current_span

    def ask(self, tea):
        question = f"How many minutes should I steep {tea}?"
        with self.span("ask", attributes={KIND: "CHAIN", "input.value": question}) as whole:
            with self.span("search", attributes={KIND: "RETRIEVER"}) as search:
                passage = self.index[tea]
                search.set_attribute("retrieval.documents.0.document.content", passage)
            with self.span("generate", attributes={KIND: "LLM"}):
                answer = passage if tea in passage else "I don't know."
            whole.set_attribute("output.value", answer)

    def serve_a_window(self, watching):
        sealed = watching.figure('watch_traces_total.*"scored"') // 40
        for tea in list(TEAS) * 8:
            self.ask(tea)
        self.provider.force_flush()
        until(lambda: len(watching.windows()) > sealed, 600)


@pytest.mark.parametrize(
    "flags", [QUICK, pytest.param((), marks=pytest.mark.models)], ids=["no models", "defaults"]
)
def test_the_next_window_says_so_and_names_retrieval(tmp_path, flags):
    with Watching(tmp_path, *flags, "--window", "0.2s") as watching:
        service = Service(watching)
        service.serve_a_window(watching)
        service.serve_a_window(watching)
        service.index = dict.fromkeys(TEAS, ELSEWHERE)
        service.serve_a_window(watching)
        service.provider.shutdown()
        until(lambda: watching.figure("drift_alarm") == 1)
        assert 'metric="refusal_rate",stage="retrieval"} 1' in watching.metrics()
        _, sound, broken = watching.stop().out.splitlines()
    assert "No drop from 1 earlier window" in sound
    assert "WORSE than 2 earlier windows" in broken
    assert broken.endswith("Look at retrieval.")
    window = watching.windows()[-1]
    assert window.summary.drift.stage == "retrieval"
    shown = ragmeter("report", window.path)
    assert "Stage to look at: retrieval" in " ".join((shown.out + shown.err).split())


def test_a_damaged_window_does_not_stop_the_later_ones(tmp_path):
    with Watching(tmp_path, *QUICK, "--window", "0.2s") as watching:
        service = Service(watching)
        service.serve_a_window(watching)
        (watching.windows()[0].path / "scores.jsonl").write_text("{\n")
        service.ask("assam")
        service.provider.shutdown()
        done = watching.stop()
    assert len(done.out.splitlines()) == 2
    assert "Not tested against the earlier windows" in done.err
