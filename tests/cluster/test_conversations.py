import pytest

from tests.cluster.conversations import check_conversations

pytestmark = pytest.mark.cluster


def test_a_conversation_with_an_image_is_timed_through_a_modelled_link(kubectl, tmp_path):
    check_conversations(kubectl, tmp_path, shaping="model", slack_ms=20)
