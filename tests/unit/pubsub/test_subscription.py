import threading
from concurrent.futures import Future
from unittest.mock import Mock

from google.api_core.exceptions import ServiceUnavailable

from warden.pubsub import subscription as pulling


def test_a_stream_that_went_through_an_outage_is_replaced_once(monkeypatch):
    answers, streams, is_over = [None, ServiceUnavailable("down"), None, None], [], threading.Event()

    def probe(**_):
        if not answers:
            is_over.set()
        elif error := answers.pop(0):
            raise error

    def subscribe(*_, **__):
        streams.append(stream := Mock(Future))
        stream.done.return_value = False
        return stream

    monkeypatch.setattr(pulling, "connect", lambda _: Mock(get_subscription=probe, subscribe=subscribe))
    monkeypatch.setattr(pulling, "_WATCH_SECONDS", 0.01)
    (subscription := pulling.Subscription("alerts", lambda *_: None)).start()

    assert is_over.wait(60)
    cancelled = [each.cancel.called for each in streams]
    subscription.stop()

    assert cancelled == [True, False]
