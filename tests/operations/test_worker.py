"""What a real worker does on the side, set up by its environment alone."""

import json

from tests.rating.news.conftest import mailbox, receiver
from tests.servers import wait_until
from tests.support import lanes, shipment

__all__ = ["mailbox", "receiver"]

SET_UP = """
from django.contrib.auth.models import User
from rating.models import Webhook
User.objects.create_superuser("pat", "pat@localhost")
for url in {urls}:
    Webhook.objects.create(name=url, url=url, events=["version.published"])
"""


def test_it_sends_news_and_seals_while_a_receiver_hangs(site, receiver, mailbox):
    hanging, working = receiver(lambda handler: handler.server.closing.wait()), receiver()
    site.env |= {"EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}", "RATEBOOK_WEBHOOK_NETWORKS": "127.0.0.1"}
    site.python(SET_UP.format(urls=[hanging.url, working.url]))
    site.start()
    for rate in (40, 41, 42):
        assert site.import_book("freight", "acme", lanes(f"276,326,0,{rate},36"))[0] == 200
    quote = site.call("POST", "freight/quotes/", shipment())[1]
    wait_until(lambda: len(working.received) == len(mailbox.messages) == 3 and hanging.received)
    assert len(hanging.received) < 3
    assert [json.loads(body)["data"]["version"] for _, _, body in working.received] == [1, 2, 3]

    def is_sealed():
        return any(
            quote["id"].replace("-", "") in keys for (keys,) in site.query("SELECT records FROM rating_checkpoint")
        )

    wait_until(is_sealed, pause=0.5)
    head = site.run("seal").stdout.strip()
    wait_until(lambda: "History is sealed through" in site.log.read_text())
    site.run("verify", "--head", head)
