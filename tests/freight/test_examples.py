from collections import Counter
from datetime import timedelta
from pathlib import Path
from random import Random

from django.utils import timezone

from rating.core.callers import COMMAND_LINE, EVERYTHING
from rating.core.codec import encode
from rating.imports.examples import Examples, example_codes
from rating.news.emails import Alerts
from rating.quotes.service import Rater
from tests.freight.support import FREIGHT


def test_the_demo_still_quotes_years_from_now(api):
    for code in example_codes(FREIGHT):
        api.publish(
            "freight",
            code,
            {path.stem: path.read_text() for path in (Path(FREIGHT.app.path, "examples") / code).glob("*.csv")},
        )
    FREIGHT.part(Examples).prepare_demo(timezone.now())
    FREIGHT.part(Examples).prepare_demo(later := timezone.now() + timedelta(days=1000))
    bodies = [
        encode({"book": "demo", **FREIGHT.part(Examples).request(Random(seed), later.date())}) for seed in range(400)
    ]
    outcomes = [getattr(found, "code", "rated") for found in Rater(FREIGHT, COMMAND_LINE, now=later).quote_each(bodies)]
    assert outcomes[:2] == ["rated", "rated"]
    assert set(outcomes) == {"rated", "no_lane"}
    assert Counter(outcomes)["rated"] > 360
    assert not list(FREIGHT.part(Alerts).standing(later, EVERYTHING))
