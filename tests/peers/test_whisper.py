"""examples/speech.yaml with the real whisper-tiny, on spoken digits. With -s it prints its figures."""

import json
import subprocess

import jiwer
import pytest
import yaml

import cloudletbench
from tests.support import REPOSITORY
from tests.support_cli import invoke
from tests.traces.talks import asks, says, write_talks

pytestmark = [pytest.mark.peers, pytest.mark.timeout(1800)]

SERVICE = REPOSITORY / "hack/peers/whisper.sh"
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# Whisper's own normaliser, in the service's environment, is the field's.
NORMALISE = """import json, sys
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer
print(json.dumps(list(map(EnglishTextNormalizer({}), json.load(sys.stdin)))))"""


def normalised(texts):
    done = subprocess.run(
        [SERVICE, "-c", NORMALISE], input=json.dumps(list(texts)).encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("upload", [{}, {"speechChunk": "100ms"}], ids=["whole", "chunks"])
def test_one_report_has_jiwers_word_error_rate_and_the_latency(real_data, tmp_path, upload):
    clips = sorted((real_data / "speech/digits").glob("*.wav"))
    truths = [DIGITS[int(clip.name[0])] for clip in clips]
    true_words = normalised(truths)  # This also installs the service, before a run waits for it.
    turns = [
        (asks({"type": "audio", "path": str(clip)}), says(truth))
        for clip, truth in zip(clips, truths, strict=True)
    ]
    write_talks(tmp_path / "speech.jsonl", [message for turn in turns for message in turn])
    documents = list(yaml.safe_load_all((REPOSITORY / "examples/speech.yaml").read_text()))
    _, population, experiment = (document["spec"] for document in documents)
    # One user, who says each digit once.
    population |= {
        "users": 1,
        "model": {"conversation": {"thinkTime": "50ms", "wordsPerMinute": 1e6, **upload}},
    }
    experiment["backend"]["command"] = [str(SERVICE)]
    del experiment["duration"]
    (tmp_path / "speech.yaml").write_text(yaml.safe_dump_all(documents))

    done = invoke("run", tmp_path / "speech.yaml", "--out", tmp_path / "results")

    summary = json.loads((tmp_path / "results/summary.json").read_text())
    assert summary["phase"] == "Complete", done.output
    [point] = summary["points"]
    frames = cloudletbench.load(tmp_path / "results").frames
    assert list(frames.truth) == truths and point["accuracy"]["scored"] == len(clips)
    rate, waits = point["accuracy"]["wordErrorRate"], point["generation"]["firstTokenMs"]
    network = (frames.rttMs - frames.processingMs).median()
    print(
        done.output, f"word error rate {rate:.1%}, first token {waits}, outside the service {network:.1f} ms"
    )
    assert 0 < network < waits["min"]
    assert rate == pytest.approx(jiwer.wer(true_words, normalised(frames.answer)))
    assert 0.2 < point["accuracy"]["mean"] < 1
    report = (tmp_path / "results/report.html").read_text()
    assert "Word error rate" in report and f"{100 * rate:.3g}%" in report and "Word error" in done.output
    assert "first token" in report and f"{waits['p50']:.1f}" in report
