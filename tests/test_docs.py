import re

from helpers import ROOT

from explore.commands.match import MATCH_KEYS
from explore.commands.tournament import TOURNAMENT_KEYS
from explore.config.players import PLAYER_KEYS
from explore.config.runs import RUN_KEYS
from explore.learning.racing.planning import RACE_KEYS
from explore.learning.recipe import RECIPE_KEYS
from explore.learning.settings import LEARNING_KEYS
from explore.tuning.planning import SWEEP_KEYS


def manual_row(name, key):
    rule = key.rule
    allowed = ", ".join(map(str, rule.choices))
    if rule.low is not None:
        allowed = f"{rule.low:g} to {rule.high:,.12g}"
    default = f"{key.default:g}" if isinstance(key.default, float) else key.default
    return f"| `{name}` | {'' if default is None else default} | {allowed} | {rule.meaning} |"


def test_the_manual_has_every_key_with_its_default_and_range():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8").splitlines()
    tables = (
        PLAYER_KEYS,
        RUN_KEYS,
        MATCH_KEYS,
        TOURNAMENT_KEYS,
        SWEEP_KEYS,
        RECIPE_KEYS,
        RACE_KEYS,
        LEARNING_KEYS,
    )
    rows = [manual_row(name, key) for keys in tables for name, key in keys.items()]
    assert [row for row in rows if row not in manual] == []


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page.parent / target if target else page, anchor)
        for page in pages
        for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [path for path, _ in links if not path.exists()] == []
    assert [(path.name, x) for path, x in links if x and x not in anchors_of(path)] == []
