"""The script that closes a command's page makes the same result again."""

import html
import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "solve racetrack:tracks/my.txt --legend 0=wall,1=road --speeds -1 3",
        "solve blackjack --policy stick-at:17",
        "predict blackjack --policy optimal --episodes 99",
        "predict blackjack --policy always:hit --episodes 99",
    ],
)
def test_a_pages_script_runs(data, line):
    Path("tracks").mkdir()
    Path("tracks/my.txt").write_text("111\ns0f\n")
    (told,) = data(f"{line} --report page.html")
    script = re.search("<pre[^>]*>(.*?)</pre>", Path("page.html").read_text("utf-8"), re.DOTALL)[1]
    code, made = html.unescape(re.sub("<[^>]+>", "", script)), {}
    exec(code.partition("pipe(mc.report")[0], made)
    value = told["episode_return"]["mean"] if "episode_return" in told else told["exact_return"]
    assert float([*made["results"].values()][-1].episode_return) == pytest.approx(value)
