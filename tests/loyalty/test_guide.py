import json
import re
from pathlib import Path

from rating.kinds import KINDS
from tests.support import Api

LOYALTY = Path(KINDS["loyalty"].app.path)


def shortened(reply, shown):
    if isinstance(shown, dict):
        return {name: shortened(reply[name], part) for name, part in shown.items()}
    return [shortened(*pair) for pair in zip(reply, shown, strict=True)] if isinstance(shown, list) else reply


def test_the_guide_to_connecting_a_shop_gets_the_replies_that_it_shows(api):
    api.publish("loyalty", "shop", {path.stem: path.read_text() for path in (LOYALTY / "starters/tiers").iterdir()})
    guide, shop = (LOYALTY.parent / "docs/connecting-a-shop.md").read_text(), Api(["quote", "ledger"])
    blocks = re.findall(r"```http\n(.*?)\n\n(.*?)\n```", guide, re.DOTALL)
    assert len(blocks) == guide.count("```http") > 5
    for call, shown in blocks:
        method, path, *body = call.split(maxsplit=2)
        if method == "POST":
            reply = shop.post(f"loyalty/{path}", body[0].encode())
        else:
            reply = shop.client.get(f"/api/v1/loyalty/{path}")
        assert reply.status_code < 300, reply.json()
        assert shortened(reply.json(), json.loads(shown)) == json.loads(shown)
