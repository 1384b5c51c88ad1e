"""`score --sample`."""

from support.command import ragmeter, write_config, write_jsonl

ROWS = [{"id": n, "question": f"Q{n}?", "answer": "Yes.", "references": "yes"} for n in range(200)]


def sampled(folder, rows, size):
    path = write_jsonl(folder / "rows.jsonl", rows)
    report = ragmeter(
        "score", path, "--sample", size, "--metrics", "exact_match", "--json", cwd=folder
    ).json
    return [int(result["id"]) for result in report["results"]], " ".join(report["notes"])


def test_a_sample_depends_on_the_ids_and_the_seed_and_not_on_the_order(tmp_path):
    ids, notes = sampled(tmp_path, ROWS, 20)
    assert len(ids) == 20
    assert ids == sorted(ids)
    assert ids[0] < 50 < 150 < ids[-1]
    assert "sample of 20 of 200 rows" in notes
    assert sampled(tmp_path, ROWS[::-1], 20)[0] == ids[::-1]
    write_config(tmp_path, seed=7)
    assert sampled(tmp_path, ROWS, 20)[0] != ids


def test_a_small_file_is_scored_whole(tmp_path):
    ids, notes = sampled(tmp_path, ROWS[:3], 20)
    assert ids == [0, 1, 2]
    assert "sample" not in notes
