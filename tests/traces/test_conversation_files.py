"""Conversations as OpenAI's API, ShareGPT and LLaVA write them."""

import base64
import json

import pytest

from cloudletbench.errors import InputError
from cloudletbench.traces.conversation_files import read_conversations
from cloudletbench.traces.conversations.turns import Audio, Conversation, Image, Turn
from tests.traces.talks import asks, picture, says, sound, wav, write_talks

JPEG, PNG, WAV = picture(), picture("PNG"), wav(0.25)
PHOTO, DRAWING, SPEECH = Image(JPEG, "image/jpeg"), Image(PNG, "image/png"), Audio(WAV, "wav", 0.25)
HELLO = [asks("Hello"), says("Hi")]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "media").mkdir()
    for name, content in {"a b.jpg": JPEG, "b.png": PNG, "c.wav": WAV, "cut.png": PNG[:45]}.items():
        (tmp_path / "media" / name).write_bytes(content)
    return tmp_path / "talks.jsonl"


@pytest.fixture
def read(file):
    return lambda *lines, **options: (
        read_conversations(write_talks(file, *lines), **options).trace.conversations
    )


def shared(*pairs, **top):
    return {"conversations": [{"from": role, "value": text} for role, text in pairs], **top}


def encoded(content):
    return base64.b64encode(content).decode()


def test_each_user_message_is_a_turn(read):
    system = [{"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Be kind."}]
    talks = read([*system, *HELLO, asks("Why?"), asks("Well?"), says([{"type": "text", "text": "So."}])])
    turns = [Turn(["Hello"], "Hi"), Turn(["Why?"]), Turn(["Well?"], "So.")]
    assert (talks.items, talks.notes) == ([Conversation(turns, "Be brief.\n\nBe kind.")], [])


def test_the_reply_is_what_follows_the_tools(read):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    talks = read(HELLO, [asks("Weather?"), call, {"role": "tool", "content": "17"}, says("Mild.")])
    assert talks.items[1].turns == [Turn(["Weather?"], "Mild.")]
    assert talks.notes == ["Tool calls and their results are left out: 2, the first at line 2."]


def test_sharegpt_is_read_with_its_flaws_and_they_are_told(read):
    talks = read(
        shared(("gpt", "...as I said."), ("human", "Go on \ud83d"), ("bing", "Yes."), system="Be brief."),
        shared(),
        shared(("Human", " "), ("gpt", "What?"), ("user", "Is <image> SVG?"), ("chatgpt", "It is.")),
    )
    assert talks.items == [
        Conversation([Turn(["Go on \ufffd"], "Yes.")], "Be brief."),
        Conversation([Turn(["Is <image> SVG?"], "It is.")]),
    ]
    assert talks.notes == [
        "Replies to no question are left out: 2, the first at line 1.",
        "Texts with half of a Unicode character have U+FFFD in its place: 1, the first at line 1.",
        "Conversations without a question are left out: 1, the first at line 2.",
        "Empty questions are left out: 1, the first at line 3.",
    ]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"type": "image_url", "image_url": {"url": "media/a b.jpg", "detail": "auto"}}, PHOTO),
        ({"type": "image_url", "image_url": "media/a%20b.jpg"}, PHOTO),
        ({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded(PNG)}"}}, DRAWING),
        ({"type": "image", "image": "media\\b.png"}, DRAWING),
        ({"type": "image", "path": "./media/b.png"}, DRAWING),
        ({"image": "media/b.png"}, DRAWING),
        ({"type": "input_audio", "input_audio": {"data": encoded(WAV), "format": "wav"}}, SPEECH),
        ({"type": "input_audio", "input_audio": {"data": "media/c.wav"}}, SPEECH),
        ({"type": "input_audio", "input_audio": {"path": "media/c.wav"}}, SPEECH),
        ({"type": "audio_url", "audio_url": {"url": "media/c.wav"}}, SPEECH),
        ({"type": "audio", "audio": "media/c.wav"}, SPEECH),
    ],
)
def test_a_file_is_found_however_it_is_named(read, part, expected):
    assert read([asks({"type": "text", "text": "This?"}, part)]).items[0].turns == [Turn(["This?", expected])]


def test_llavas_marks_are_filled_in_order(read):
    questions = ("human", "<image>\nWhat?"), ("gpt", "A."), ("human", "And <image> with <audio>")
    marked = shared(*questions, images=["media/a b.jpg", "media/b.png"], audios=["media/c.wav"])
    first, second = read(marked, shared(("human", "What?"), image="media/b.png")).items
    assert [turn.parts for turn in first.turns] == [[PHOTO, "What?"], ["And", DRAWING, "with", SPEECH]]
    assert second.turns == [Turn([DRAWING, "What?"])]


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [("flac", "flac", "flac"), ("mp3", "mp3", "mp3"), ("ogg", "libopus", "ogg"), ("ipod", "aac", "m4a")],
)
def test_audio_is_kept_as_it_is_and_its_content_tells_its_format(read, file, container, codec, name):
    file.with_name("misnamed.wav").write_bytes(content := sound(1.5, container, codec))
    [audio] = read([asks({"type": "audio", "path": "misnamed.wav"})]).items[0].turns[0].parts
    assert (audio.data, audio.format, audio.seconds) == (content, name, pytest.approx(1.5, abs=0.04))


RECORDS = [{"messages": HELLO}, shared(("human", "Caf\u00e9\u2028?"), ("gpt", "Oui"))]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=2).encode(),
        "".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
        f"# Two talks\n\n{LINES}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.replace("\n", ",\n").encode("utf-16"),
    ],
    ids=["array", "indented array", "indented", "Notepad", "PowerShell"],
)
def test_a_file_is_read_however_it_was_saved(read, file, content):
    expected = read(*RECORDS)
    file.write_bytes(content)
    assert read_conversations(file).trace.conversations == expected
    assert len(expected.items) == 2


def image(source):
    return [asks({"type": "image_url", "image_url": {"url": source}})]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"prompt": "Hello"}, "has only 'prompt'"),
        ({"messages": "Hello"}, "must be a list"),
        (["Hello"], "message 1: it must be like"),
        ([*HELLO, {"role": "usr", "content": "?"}], "message 3: it has the role 'usr'"),
        ([{"role": "user", "contents": "?"}], 'no "content"'),
        ([asks("?"), {"role": "assistant", "contents": "!"}], 'message 2: it has no "content"'),
        ([asks({"type": "video_url"})], "the type 'video_url'"),
        ([asks({"type": "image"})], 'has no "url"'),
        (
            image("https://me:secret@example.invalid/a.jpg"),
            "image https://example.invalid/a.jpg is not fetched",
        ),
        (image("media/gone.jpg"), "there is no image file 'media/gone.jpg'"),
        (image("media/c.wav"), "c.wav: it is no image"),
        (image("media/cut.png"), "cut.png: the image cannot be read"),
        (image("data:image/png;base64,@@"), "not valid base64"),
        ([asks({"type": "audio", "path": "media/b.png"})], "b.png: it is damaged, or no audio"),
        (shared(("human", "<image><image>"), image="media/b.png"), "more places for an image than the 1"),
        (shared(("human", "<image>"), images=["media/b.png"] * 2), "lists 2 image files, but marks only 1"),
        ([asks({"type": "audio", "data": encoded(WAV[:999])})], "it is cut short"),
        (shared(("human", "<video>"), video="a.mp4"), "cannot carry a video"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, line, message):
    with pytest.raises(InputError, match=f"talks.jsonl:2: .*{message}"):
        read(HELLO, line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES[:-9], ":2: this JSON is cut short"),
        (f"[{LINES}", "before its array does"),
        (f"{LINES}\n{RECORDS[0]}", ":3: .*double quotes"),
        (f'{LINES}\n{{"messages": [], "messages": []}}', ":3: .*'messages' twice"),
        (json.dumps([RECORDS[0], {}]), ":1: conversation 2: "),
        ("[" * 100_000, ":1: this JSON cannot be read"),
        ("[]", "no conversation"),
    ],
    ids=range(7),
)
def test_broken_json_is_explained(file, text, message):
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        read_conversations(file)


def test_first_stops_reading(read):
    assert len(read(HELLO, HELLO, {"no": "conversation"}, first=2).items) == 2
    with pytest.raises(InputError, match="3 conversations are asked for, but it has 2"):
        read(HELLO, HELLO, first=3)
