"""What `trace inspect` tells of conversations."""

from cloudletbench.limits import format_size
from cloudletbench.records import Record
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.text.display import count_of, shortened
from cloudletbench.traces.conversations.turns import Conversation, Conversations, Image, Part, Turn

_SHOWN_CONVERSATIONS, _SHOWN_TURNS, _SHOWN_CHARACTERS = 5, 4, 96


class TurnDescription(Record):
    question: str
    reply: str | None
    reply_tokens: int | None


class ConversationDescription(Record):
    turns: int
    system: str | None
    first_turns: list[TurnDescription]


class ConversationsDescription(TraceInfo):
    facts: dict[str, str]
    system_prompt: str | None
    first_conversations: list[ConversationDescription]
    """Long texts are shortened."""

    def as_text(self) -> str:
        lines = [f"{name:<14} {fact}" for name, fact in {"Digest": self.digest, **self.facts}.items()]
        lines += [f"Note           {note}" for note in self.conversation_notes]
        lines += [f"System prompt  {self.system_prompt}"] if self.system_prompt else []
        for number, conversation in enumerate(self.first_conversations, start=1):
            lines += ["", f"Conversation {number}, {count_of(conversation.turns, 'turn')}"]
            lines += [f"  system     {conversation.system}"] if conversation.system else []
            for turn in conversation.first_turns:
                reply = f"[{count_of(turn.reply_tokens, 'token')}]" if turn.reply_tokens else turn.reply
                lines += [f"  user       {turn.question}", *[f"  assistant  {reply}"] * (reply is not None)]
        return "\n".join(lines)


def describe_conversations(conversations: Conversations, info: TraceInfo) -> ConversationsDescription:
    return ConversationsDescription(
        **dict(info),
        facts=_facts(info),
        system_prompt=_short(conversations.system_prompt),
        first_conversations=list(map(_conversation, conversations.items[:_SHOWN_CONVERSATIONS])),
    )


def _facts(info: TraceInfo) -> dict[str, str]:
    own = info.conversations
    assert own is not None
    labelled = f"; {info.labels.frames:,} are recorded, for accuracy.text" if info.labels else ""
    words = "none recorded" if own.reply_words is None else f"{own.reply_words:,.1f} words on average"
    facts = {
        "Conversations": f"{own.count:,}" + ", synthetic" * info.synthetic,
        "Turns": f"{info.frames:,}, and up to {info.steps:,} in one conversation",
        "Questions": f"{format_size(info.size_bytes / info.frames)} on average, without the history",
        "Replies": words + labelled,
    }
    if own.image_turns:
        facts["Images"] = f"in {count_of(own.image_turns, 'question')}"
    if own.speech_turns:
        seconds = own.speech_seconds * info.frames / own.speech_turns
        facts["Speech"] = f"in {count_of(own.speech_turns, 'question')}, {seconds:.2f} s on average"
    if own.camera_frames:
        frames = f"{count_of(own.camera_frames, 'frame')} at {info.fps:g} a second"
        facts["Camera"] = f"{frames}, {format_size(own.camera_frame_bytes)} on average"
    return facts


def _conversation(conversation: Conversation) -> ConversationDescription:
    return ConversationDescription(
        turns=len(conversation.turns),
        system=_short(conversation.system),
        first_turns=list(map(_turn, conversation.turns[:_SHOWN_TURNS])),
    )


def _turn(turn: Turn) -> TurnDescription:
    question = _short(" ".join(map(_part, turn.parts))) or ""
    return TurnDescription(question=question, reply=_short(turn.reply), reply_tokens=turn.reply_tokens)


def _part(part: Part) -> str:
    if isinstance(part, str):
        return part
    kind = part.media_type if isinstance(part, Image) else f"{part.seconds:.2f} s of {part.format}"
    return f"[{kind}, {format_size(len(part.data))}]"


def _short(text: str | None) -> str | None:
    return text and shortened(" ".join(text.split()), _SHOWN_CHARACTERS)
