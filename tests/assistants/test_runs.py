"""Whole runs against the sleeping server. A busy machine only ever adds time, so the least times are held."""

import base64
import json

import pytest

from tests.assistants.support import said, sleeping_backend, write_speech

LINK = {"link": {"delay": "20ms"}}
ROUND_TRIP = 40
LENIENT = {"percentile": 50}


def criteria(point):
    return {each["name"]: (each["bad"], each["total"]) for each in point["criteria"]}


def test_figures_through_a_link_are_the_servers_times(assistant):
    server, objective = (
        ["--first=0.1", "--gap=0.02", "--tokens=12", "--per_chunk=3"],
        {"betweenTokens": "50ms"},
    )
    population = LINK | {"users": 3}
    assistant.talk(["?"] * 3, server=server, population=population, duration="3s", objective=objective)
    point = assistant.run().point
    figures = point["generation"]
    assert 0 <= figures["firstTokenMs"]["min"] - (100 + ROUND_TRIP) < 5
    assert 0 <= figures["replyMs"]["min"] - (100 + 9 * 20 + ROUND_TRIP) < 5
    assert figures["betweenTokensMs"]["p50"] == pytest.approx(20, abs=2)
    assert figures["tokensPerSecond"]["p50"] == pytest.approx(50, rel=0.1)
    assert (figures["outputTokens"]["mean"], figures["tokensCountedBy"]) == (12, "usage")
    rate = figures["replies"] / point["window"]["seconds"]
    assert (figures["goodput"], figures["outputTokensPerSecond"]) == pytest.approx(
        (rate, 12 * rate), rel=0.001
    )
    assert point["objectiveMet"] and list(criteria(point)) == [
        "lost",
        "gaveUp",
        "firstToken",
        "betweenTokens",
    ]
    assert [step["generation"]["replies"] > 0 for step in point["steps"]] == [True] * 3


def test_the_load_stays_up_until_the_windows_turns_are_over(assistant):
    talks = ["tokens=75"], ["tokens=2"] * 99
    assistant.talk(*talks, server=["--first=0.05"], population={"users": 2}, duration="300ms")
    point = assistant.run().point
    [long], short = (
        [r for r in assistant.requests() if (len(r["reply"]) > 99) == is_long] for is_long in (1, 0)
    )
    assert (
        not long["cancelled"] and long["ended"] - 0.3 < max(r["ended"] for r in short) < long["ended"] + 0.5
    )
    assert point["window"]["seconds"] == pytest.approx(0.3) and point["window"]["leftOut"]["answered"] > 5


def test_turns_carry_the_history_and_users_share_only_the_system_prompt(assistant):
    talk = [said("user", "One?"), said("assistant", "Recorded."), said("user", "Two?")]
    protocol = {
        "openai": {
            "model": "m",
            "extraBody": {"temperature": 0, "usage": 0, "first": 0.01, "api_key": "hush"},
        }
    }
    trace = {"systemPrompt": "Be brief."}
    point = assistant.talk(talk, protocol=protocol, trace=trace, population={"users": 3}).run().point
    assert (point["generation"]["tokensCountedBy"], point["generation"]["inputTokens"]) == ("chunks", None)
    requests = assistant.requests()
    assert {(r["path"], r["request"]["model"], r["request"]["temperature"]) for r in requests} == {
        ("/v1/chat/completions", "m", 0)
    }
    assert requests[0]["request"]["api_key"] == "hush"
    assert not [
        file for file in assistant.out.rglob("*.*") if file.is_file() and b"hush" in file.read_bytes()
    ]
    sent = [(r["request"]["messages"], r["reply"]) for r in requests]
    firsts = [(messages, reply) for messages, reply in sent if len(messages) == 2]
    assert len({messages[1]["content"][:8] for messages, _ in firsts}) == 3
    for (system, question), reply in firsts:
        assert system == said("system", "Be brief.") and question["content"].endswith("] One?")
        assert [system, question, said("assistant", reply), said("user", "Two?")] in [m for m, _ in sent]


def test_only_a_whole_reply_is_an_answer(assistant):
    questions = [
        "fine",
        "fault=cut",
        "fault=unfinished",
        "fault=error",
        "fault=empty",
        "fine",
        "fault=silent",
        "?",
    ]
    assistant.talk(
        questions, server=["--first=0.01", "--gap=0.002"], population=LINK | {"frameTimeout": "500ms"}
    )
    point = assistant.run().point
    outcomes = ["answered", "disconnected", "error", "error", "error", "answered", "timeout"]
    assert assistant.turns()["outcome"].tolist() == outcomes
    assert (point["generation"]["replies"], point["users"]["abandoned"], point["objectiveMet"]) == (
        2,
        1,
        False,
    )
    assert criteria(point)["firstToken"] == (5, 7)
    last = assistant.requests()[-1]
    assert last["cancelled"] and [m["role"] for m in last["request"]["messages"]] == [
        "user",
        "assistant",
    ] * 2 + ["user"]


def test_one_person_who_is_kept_waiting_is_unserved_however_few_their_turns(assistant):
    talks = ["first=5.5"], ["tokens=2"] * 26
    point = assistant.talk(*talks, population={"users": 2}, objective={"firstToken": "1s"}).run().point
    assert (criteria(point)["firstToken"][0], point["unservedUsers"], point["objectiveMet"]) == (1, 1, False)


def test_a_person_reads_thinks_and_does_not_time_out_on_a_long_reply(assistant):
    person = {"wordsPerMinute": 600, "thinkTime": "0s"}
    population = {"frameTimeout": "400ms"}
    assistant.talk(
        ["gap=0.001", "gap=0.1", "?"], server=["--first=0.01"], person=person, population=population
    ).run()
    turns = assistant.turns()
    assert set(turns["outcome"]) == {"answered"}
    # Ten words of six characters with their spaces, where the usual word has 5.6.
    assert turns["planned"][1] - turns["firstToken"][0] == pytest.approx(10 * 6 / 5.6 / 10, abs=0.02)


def test_an_interruption_cancels_the_request_once_it_has_crossed_the_link(assistant):
    person = {"interrupt": {"probability": "100%", "after": "200ms"}}
    population = {"link": {"delay": "50ms"}}
    assistant.talk(["?", "?"], server=["--first=0.05", "--tokens=500"], person=person, population=population)
    point = assistant.run().point
    first, second = assistant.requests()
    assert first["cancelled"] and 0.05 + 0.05 + 0.2 + 0.05 <= first["ended"] - first["asked"] < 1
    heard = second["request"]["messages"][1]["content"]
    assert first["reply"].startswith(heard) and 0 < len(heard) < len(first["reply"])
    figures = point["generation"]
    assert (figures["interrupted"], figures["replyMs"], point["frames"]["lost"]) == (2, None, 0)


@pytest.mark.parametrize(
    ("question", "objective", "broken"),
    [
        ("first=0.4", {"firstToken": "200ms"}, "firstToken"),
        ("gap=0.1 tokens=4", {"betweenTokens": "50ms"}, "betweenTokens"),
        ("stall=0.5 gap=0.001 tokens=99", {"firstToken": "200ms", "betweenTokens": "50ms"}, "listenerStall"),
        ("tokens=25", {"flawless": "300ms"}, "wholeReply"),
    ],
)
def test_each_bound_is_missed_by_itself(assistant, question, objective, broken):
    assistant.talk([question] * 2, server=["--first=0.01"], objective=objective | LENIENT)
    point = assistant.run().point
    assert [c["name"] for c in point["criteria"] if c["met"] is False and c["name"] != "unserved"] == [broken]
    assert (point["generation"]["goodput"], point["generation"]["goodShare"]) == (0, 0)
    assert ", over " in point["objectiveMessage"] and point["experience"] == "unusable"


def test_speech_in_chunks_is_uploaded_while_it_is_spoken(assistant):
    talk = [said("user", write_speech(assistant.folder / "a.wav", 0.5)), said("assistant", "hello there")]
    assistant.talk(
        talk * 2,
        server=["--first=0.1", "--say=Hello, where?"],
        population={"link": {"delay": "10ms", "rate": "400kbit"}},
        sweep={"axes": [{"path": "population.model.conversation.speechChunk", "values": [None, "50ms"]}]},
        accuracy={"text": {"field": "text"}, "against": "labels"},
    )
    whole, chunked = assistant.run().summary["points"]
    # 16 kB take 320 ms at that rate, and a chunk a tenth of it. The headers of packets come on top.
    assert 100 + 20 + 320 < whole["generation"]["firstTokenMs"]["min"] < 520
    assert 100 + 20 + 32 < chunked["generation"]["firstTokenMs"]["min"] < 200
    assert whole["accuracy"]["mean"] == chunked["accuracy"]["mean"] == 0.5
    assert whole["generation"]["betweenTokensMs"] is None
    assert {r["path"] for r in assistant.requests()} == {"/v1/audio/transcriptions"}
    assert max(r["asked"] - r["began"] for r in assistant.requests()) > 0.35


def test_a_question_carries_its_speech_and_the_cameras_current_frame(assistant):
    speech = write_speech(assistant.folder / "a.wav", 0.2)
    question = said("user", [{"type": "text", "text": "What now?"}, *speech])
    camera = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    assistant.talk(
        [question] * 2, trace={"camera": camera}, person={"speechChunk": "50ms", "cacheBust": False}
    ).run()
    first, _, second = assistant.requests()[-1]["request"]["messages"]
    image, text, audio = second["content"]
    assert (
        image["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/") and image != first["content"][0]
    )
    assert text == {"type": "text", "text": "What now?"}
    assert base64.b64decode(audio["input_audio"]["data"]) == (assistant.folder / "a.wav").read_bytes()


def test_replies_agree_with_a_reference_that_was_given_the_same_history(assistant):
    talks = ["say it is one", "and then two"], ["now say three"]
    assistant.talk(
        *talks, server=["--say=echo", "--first=0.01"], accuracy={"text": {}}, population={"users": 2}
    )
    accuracy = assistant.run().point["accuracy"]
    assert (accuracy["against"], accuracy["mean"]) == ("reference", 1)
    sent = [r["request"]["messages"] for r in assistant.requests()]
    assert {json.dumps(m[1]) for m in sent if len(m) == 3} == {json.dumps(said("assistant", "is one "))}
    assert all(len(m) == 3 for m in sent if m[-1]["content"].endswith("two"))


NDJSON = {"path": "/api/chat", "stream": {"field": "message.content", "outputTokens": "eval_count"}}


def test_plain_http_holds_a_conversation_in_ndjson(assistant):
    protocol = {"http": NDJSON | {"template": {"body": '{"last": "$(QUESTION)", "messages": $(MESSAGES)}'}}}
    point = assistant.talk(["?", 'Say "$(FRAME)"\n'], protocol=protocol, server=["--first=0.01"]).run().point
    request = assistant.requests()[-1]["request"]
    assert request["last"] == request["messages"][2]["content"] == 'Say "$(FRAME)"\n'
    assert (point["generation"]["replies"], point["generation"]["tokensCountedBy"]) == (2, "usage")


def test_a_cameras_frames_get_replies_in_parts_too(assistant):
    assistant.write(
        step_frames=10,
        population=LINK | {"model": {"stream": {"deadline": "2s"}}},
        backend=sleeping_backend("--first=0.1", "--say=a b c d", protocol={"http": NDJSON}),
        objective={"firstToken": "120ms"},
        accuracy={"text": {}},
    )
    point = assistant.run().point
    assert 0 <= point["generation"]["firstTokenMs"]["min"] - (100 + ROUND_TRIP) < 60  # And TCP's slow start.
    assert point["generation"]["betweenTokensMs"]["p50"] == pytest.approx(20, abs=5)
    counted = criteria(point)
    assert counted["missed"][0] == 0 < counted["firstToken"][0] == counted["firstToken"][1]
    assert set(assistant.table("frames")["answer"].dropna()) == {"a b c d"}


def test_a_search_finds_the_servers_slots(assistant):
    """Users ask again at once, so a third always waits for most of a reply."""
    server, objective = ["--slots=2", "--first=0.005", "--gap=0.01", "--tokens=20"], {"firstToken": "60ms"}
    objective |= {"percentile": 70, "maxLost": "30%"}
    search = {"minUsers": 2, "maxUsers": 3, "maxRuns": 4}
    assistant.talk(["?"], server=server, objective=objective, capacity=search, duration="2s")
    capacity = assistant.run().summary["capacity"]
    assert (capacity["users"], capacity["failsAt"]) == (2, 3)
