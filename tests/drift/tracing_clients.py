"""What test_push.py does through the services' own clients. It prints its result as JSON."""

import json
import sys
import time
from datetime import datetime
from urllib.request import Request, urlopen


def langfuse(url, scores):
    from langfuse import Langfuse
    from langfuse.api.scores import CreateScoreRequest

    names = {"traceId": "trace_id", "dataType": "data_type"}
    request = [
        CreateScoreRequest(
            **{names.get(key, key): value for key, value in score.items()}
            | {"timestamp": datetime.fromisoformat(score["timestamp"])}
        )
        for score in json.loads(scores)
    ]
    Langfuse(base_url=url, tracing_enabled=False).api.scores.create(request=request)


def trace(service, url):
    """Send two traces, and return their ids."""
    if service == "mlflow":
        import mlflow

        mlflow.set_tracking_uri(url)
        mlflow.set_experiment("ragmeter")
        spans = [mlflow.start_span_no_context("answer") for _ in range(2)]
        for span in spans:
            span.end()
        mlflow.flush_trace_async_logging()
        return [span.trace_id.removeprefix("tr-") for span in spans]

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(
        SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces", timeout=60))
    )
    spans = [provider.get_tracer("test").start_span("answer") for _ in range(2)]
    for span in spans:
        span.end()
    ids = [f"{span.context.trace_id:032x}" for span in spans]
    for _ in range(120):  # Phoenix saves a span some time after it has answered
        if all(_phoenix_trace(url, each) for each in ids):
            break
        time.sleep(0.5)
    return ids


def _phoenix_trace(url, trace_id):
    fields = "{traceAnnotations {name score explanation}}"
    query = f'{{getTraceByOtelId(traceId: "{trace_id}") {fields}}}'
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with urlopen(Request(f"{url}/graphql", body, headers)) as reply:
        return json.load(reply)["data"]["getTraceByOtelId"]


def read(service, url, *ids):
    """Return the name, value and reason of every score on each trace."""
    if service == "phoenix":
        found = [_phoenix_trace(url, each)["traceAnnotations"] for each in ids]
        return [[list(score.values()) for score in scores] for scores in found]

    import mlflow

    mlflow.set_tracking_uri(url)
    found = [mlflow.get_trace(f"tr-{each}").info.assessments for each in ids]
    return [[[score.name, score.value, score.rationale] for score in scores] for scores in found]


if __name__ == "__main__":
    job = {"langfuse": langfuse, "trace": trace, "read": read}[sys.argv[1]]
    sys.stdout.write("\n" + json.dumps(job(*sys.argv[2:])))
