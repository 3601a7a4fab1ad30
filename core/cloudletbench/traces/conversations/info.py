"""Conversations in brief."""

from collections.abc import Sequence
from statistics import fmean

from cloudletbench.resources.trace_info import ConversationsInfo, LabelsInfo
from cloudletbench.traces.conversations.turns import Audio, Conversations, Image


def info_fields(conversations: Conversations, camera: Sequence[bytes | memoryview]) -> dict[str, object]:
    """Those of a TraceInfo that conversations decide."""
    turns = list(conversations.turns())
    words = [length for turn in turns if (length := turn.reply_words) is not None]
    replies = sum(turn.reply is not None for turn in turns)
    return {
        "steps": max(len(conversation.turns) for conversation in conversations.items),
        "frames": len(turns),
        "size_bytes": sum(turn.size_bytes for turn in turns),
        "labels": LabelsInfo(kinds=["text"], frames=replies) if replies else None,
        "conversations": ConversationsInfo(
            count=len(conversations.items),
            reply_words=fmean(words) if words else None,
            speech_seconds=fmean(turn.speech_seconds for turn in turns),
            speech_turns=sum(turn.has(Audio) for turn in turns),
            image_turns=sum(turn.has(Image) for turn in turns),
            only_speech=all(len(turn.parts) == 1 and turn.has(Audio) for turn in turns),
            camera_frames=len(camera),
            camera_frame_bytes=round(fmean(map(len, camera))) if camera else 0,
            notes=list(conversations.notes),
        ),
    }
