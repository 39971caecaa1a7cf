"""Derived profiles, the commands and the pages, on a synthetic workspace."""

import csv
import json
import random
import shutil
import tomllib
from collections import Counter, defaultdict
from statistics import mean

import pyarrow.parquet as pq
import pytest

from pipeline.config.panels import NamedPanel, PanelRequest, PanelSettings
from pipeline.config.schedule import get_utc_date
from pipeline.config.workspace import Workspace
from pipeline.panels.choose import choose_panel
from pipeline.panels.profiles.derived import load_population
from pipeline.panels.published import read_stored_evaluation
from pipeline.panels.recommendations import recommend_reviewers
from pipeline.panels.serialization import format_toml
from pipeline.publications.reader import get_publication
from pipeline.stages.context import StageContext
from pipeline.views.group import explain_group
from pipeline.workflows.graph import LOAD, SCORING
from pipeline.workflows.run import run_date

PARENTS = {"Tacos": "Latin", "Ceviche": "Latin", "Sushi": "Asian", "Ramen": "Asian", "<b>Tea</b>": "Cafe"}
DISHES = ["smoked duck", "dim sum", "jasmine tea", "sea perch", "bamboo clams", "slow service"]
SETTINGS = """
[reviews]
path = "reviews*.csv"
scale = [1, 5]
[items]
path = "items.csv"
[hierarchy]
path = "hierarchy.csv"
[users]
path = "users.csv"
[panels.named.cities]
description = "<i>One</i> from each city"
size = 3
diversify = ["city"]
[panels.named.jury]
objective = "lottery"
match = ["city"]
[panels.named.nobody]
must = ["city Oslo"]
must_not = ["city"]
[panels.evaluation]
size = 4
items = 10
"""

rng = random.Random(0)
ITEMS = {f"i{n}": rng.sample(sorted(PARENTS), rng.choice([1, 1, 2])) for n in range(30)} | {"bare": []}
UNREVIEWED_ITEMS = {"new": ["sushi"], "novel": ["Pho"], "alien": ["Martian"]}
USERS = {
    f"u{n}": (rng.choice(["Oslo", "Lima", "=Rome", ""]), rng.randint(20, 70), rng.gauss(0, 0.8))
    for n in range(90)
}
REVIEWS = [
    (
        user,
        item,
        min(5, max(1, round(3 + bias + rng.gauss(0, 0.5)))),
        f"2024-01-{rng.randint(1, 28):02}",
        "We had {} and then <script>{}</script>.".format(
            *rng.choices(DISHES, [9 if n == ord(item[-1]) % 6 else 1 for n in range(6)], k=2)
        ),
    )
    for user, (_, _, bias) in USERS.items()
    for item in rng.sample(sorted(ITEMS), rng.randint(1, 20))
]


def publish_workspace(directory, *review_files):
    directory.mkdir(exist_ok=True)
    files = {
        "items": [
            ("item_id", "categories"),
            *((item, "|".join(labels)) for item, labels in (ITEMS | UNREVIEWED_ITEMS).items()),
        ],
        "hierarchy": [("category", "parent"), *PARENTS.items(), ("Pho", "Asian")],
        "users": [
            ("user_id", "city", "age", "activity"),
            *((user, city, age, "student") for user, (city, age, _) in USERS.items()),
        ],
    }
    (directory / "crowdcred.toml").write_text(SETTINGS)
    for index, reviews in enumerate(review_files):
        files[f"reviews{index}"] = [("user_id", "item_id", "rating", "timestamp", "text"), *reviews]
    for name, rows in files.items():
        with (directory / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    workspace = Workspace.open(directory)
    run_date(workspace, get_utc_date())
    return get_publication(workspace)


@pytest.fixture(scope="module")
def publication(tmp_path_factory):
    return publish_workspace(tmp_path_factory.mktemp("diners"), REVIEWS)


@pytest.fixture
def panel(cli, publication):
    def run_command(*options):
        result = cli("panel", "--workspace", publication.workspace.root, "--json", *options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run_command


def compute_expected_profiles():
    ratings, counts = defaultdict(list), Counter(user for user, *_ in REVIEWS)
    for user, item, rating, *_ in REVIEWS:
        for category in {*ITEMS[item], *map(PARENTS.get, ITEMS[item])}:
            ratings[user, category].append(rating)
    ages = [age for _, age, _ in USERS.values()]
    profiles = {
        user: {"age": (age - min(ages)) / (max(ages) - min(ages))} for user, (_, age, _) in USERS.items()
    }
    for user, (city, _, _) in USERS.items():
        profiles[user] |= {f"city {city}": 1} if city else {}
    for (user, category), values in ratings.items():
        profiles[user][f"avgRating {category}"] = (mean(values) - 1) / 4
        profiles[user][f"visitFreq {category}"] = len(values) / counts[user]
    return profiles


def test_everyone_is_in_the_bucket_of_each_of_their_scores_and_in_no_other(publication):
    population = load_population(publication.open())
    assert population.ids.to_pylist() == sorted(USERS)
    for user, profile in compute_expected_profiles().items():
        groups = [
            population.groups[index] for index in population.memberships.get_groups(population.find_row(user))
        ]
        assert sorted(
            group.name if group.property == "city" else group.property for group in groups
        ) == sorted([*profile, "activity", "activity (users file)", "credibility"])
        for group in groups:
            assert group.low - 0.00051 <= profile.get(group.property, group.low) <= group.high + 0.00051
    weights = pq.read_table(publication.get_table_path("panel_groups"))["weight"].to_pylist()
    assert population.memberships.count_members(list(range(len(USERS)))).tolist() == weights


def test_the_busiest_reviewers_are_in_the_top_activity_bucket(publication):
    population, counts = load_population(publication.open()), Counter(user for user, *_ in REVIEWS)
    top = population.property_groups["activity"][-1]
    low, high = map(int, population.groups[top].range.split(" to "))
    assert high == max(counts.values())
    assert population.build_mask([top]).tolist() == [counts[user] >= low for user in sorted(USERS)]


def test_results_do_not_depend_on_the_order_of_loading(publication, tmp_path):
    other = publish_workspace(tmp_path, REVIEWS[::-2], REVIEWS[-2::-2])
    for file in ("panels/cities.json", "panels/jury.json", "evaluation/evaluation.json"):
        assert (other.directory / file).read_text() == (publication.directory / file).read_text()
    actual = [[item["ask"] for item in date.summary["whom_to_ask"]] for date in (other, publication)]
    assert actual[0] == actual[1] != []


def test_whom_to_ask_matches_scoring_every_enlarged_group(publication):
    with publication.open() as engine:
        keys = {item["item_id"]: item["item_key"] for item in engine.read_table("items").to_pylist()}
        reviewers = [user for user, item, *_ in REVIEWS if item == "i7"]
        before = explain_group(engine, reviewers).ediv
        after = {
            user: explain_group(engine, [*reviewers, user]).ediv for user in USERS if user not in reviewers
        }
        recommendations = recommend_reviewers(engine, [keys["i3"], keys["i7"]])[1]
    best = sorted(after, key=lambda user: (-round(after[user], 9), user))[:5]
    assert [(entry.user_id, entry.ediv) for entry in recommendations] == [
        (user, pytest.approx(after[user])) for user in best
    ]
    assert recommendations[-1].ediv > before


def test_for_an_item_diversifies_on_its_categories_and_their_ancestors(panel):
    categories = {*ITEMS["i0"], *map(PARENTS.get, ITEMS["i0"])}
    diversified = {
        group["property"] for group in panel("--for", "i0")["groups"] if group["role"] == "diversify"
    }
    assert diversified == {
        f"{kind} {category}" for kind in ("avgRating", "visitFreq") for category in categories
    }
    assert "has no category" in panel("--for", "bare")["notes"][0]


def test_a_named_panel_is_identical_in_stage_and_command(panel, publication):
    assert panel("--name", "cities") == json.loads((publication.directory / "panels/cities.json").read_text())
    assert {USERS[user][0] for user in publication.summary["panels"]["cities"]["members"]} == {
        "Oslo",
        "Lima",
        "=Rome",
    }


def test_options_add_to_a_feedback_file(panel, tmp_path):
    (tmp_path / "feedback.toml").write_text(
        'size = 9\nmust_not = ["city Oslo"]\nquotas = [{ group = "city Lima", min = 3 }]'
    )
    actual = panel(
        "--feedback",
        tmp_path / "feedback.toml",
        "--size",
        4,
        "--must-not",
        "age: low",
        "--min",
        "city =Rome=1",
    )
    assert sorted(USERS[user][0] for user in actual["members"]) == ["=Rome", "Lima", "Lima", "Lima"]
    assert not any(group["members"] for group in actual["groups"] if group["name"].startswith("age: low"))


def test_the_toml_snippet_reads_back_as_the_same_panel():
    named = NamedPanel(
        must=['a "b" \\ 日本😀\x7f'],
        quotas=[{"group": "c", "min": 1}],
        profiles="p.json",
        edges={"d e": [0.5]},
    )
    assert PanelSettings(**tomllib.loads(format_toml("mine", named))["panels"]).named == {"mine": named}


def test_pages_keep_users_text_as_text_and_say_why_a_panel_is_missing(publication):
    report, cities, evaluation = (
        (publication.directory / page).read_text()
        for page in ("index.html", "panels/cities.html", "evaluation/index.html")
    )
    assert "Nobody is eligible. Drop must" in report
    assert "Balance against" in (publication.directory / "panels/jury.html").read_text()
    assert (publication.directory / "panels/everyone.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "&lt;b&gt;Tea" in cities and "&lt;i&gt;One" in cities and "&lt;script&gt;" in evaluation
    assert not any(
        tag in page for tag in ("<b>Tea", "<i>One", "<script") for page in (report, cities, evaluation)
    )


def test_explain_item_says_whom_to_ask(cli, publication):
    item = publication.summary["whom_to_ask"][0]
    assert (
        item["ask"][0]["user_id"]
        in cli("explain", "item", item["item_id"], "--workspace", publication.workspace.root).out.split()
    )


def test_the_evaluation_measures_real_later_reviews(publication):
    evaluation = read_stored_evaluation(publication.directory)
    for trial in evaluation.trials:
        users_with_history = {user for user, item, _, day, _ in REVIEWS if day <= str(evaluation.cutoff)}
        later = {
            row[0]: row for row in REVIEWS if row[1] == trial.item_id and row[3] > str(evaluation.cutoff)
        }
        ratings = [row[2] for user, row in later.items() if user in users_with_history]
        assert len(ratings) - 2 <= trial.pool <= len(ratings)  # a few knew only withheld items
        result = trial.hearings["coverage"]
        member_reviews = [later[opinion.user_id] for opinion in result.opinions]
        assert [(opinion.rating, opinion.text) for opinion in result.opinions] == [
            (row[2], row[4]) for row in member_reviews
        ]
        assert result.measures.miss == pytest.approx(
            abs(mean(row[2] for row in member_reviews) - trial.pool_mean)
        )
        assert {
            dish for dish in DISHES if dish in trial.topics and any(dish in row[4] for row in member_reviews)
        } == {*result.topics} & {*DISHES}
        assert DISHES[ord(trial.item_id[-1]) % 6] in trial.topics  # its speciality
        assert "script" not in trial.topics  # in every review of every item
    assert evaluation.scores["random"].corrected_miss_cut.low > 0
    assert evaluation.scores["representative"].miss_cut.low > 0  # the biases are planted


def test_neither_later_ratings_nor_the_withheld_item_change_its_panels(publication, tmp_path):
    before = read_stored_evaluation(publication.directory)
    target = before.trials[0].item_id
    flipped = [
        (user, item, 6 - rating if day > str(before.cutoff) or item == target else rating, day, text)
        for user, item, rating, day, text in REVIEWS
    ]
    after = read_stored_evaluation(publish_workspace(tmp_path, flipped).directory)

    def get_members(trial):
        return {
            method: [entry.user_id for entry in result.opinions] for method, result in trial.hearings.items()
        }

    assert after.trials[0].pool_mean == pytest.approx(6 - before.trials[0].pool_mean)
    assert get_members(after.trials[0]) == get_members(before.trials[0])
    assert list(map(get_members, after.trials)) != list(
        map(get_members, before.trials)
    )  # for others, the target is history


def test_evaluate_with_personal_cutoffs_uses_only_later_half_of_reviews(cli, publication, tmp_path):
    root = shutil.copytree(publication.workspace.root, tmp_path / "copy", symlinks=True)
    result = cli("evaluate", "--workspace", root, "--cutoff", "personal", "--items", 5)
    assert "earlier half" in result.out and "Most active" in result.out
    for trial in read_stored_evaluation(root / "reports").trials:
        for opinion in trial.hearings["random"].opinions:
            days = {item: day for user, item, _, day, _ in REVIEWS if user == opinion.user_id}
            assert days[trial.item_id] >= sorted(days.values())[(len(days) + 1) // 2]
    failure = cli("evaluate", "--workspace", root, "--size", 50)
    assert (failure.status, failure.error.code) == (1, "too_few_items")


@pytest.mark.parametrize(("horror", "expected"), [("Horror", ["f0", "f1", "f10"]), ("SF", [])])
def test_recommendations_break_ties_by_id_and_require_a_gain(tmp_path, horror, expected):
    (tmp_path / "crowdcred.toml").write_text(
        '[reviews]\npath = "r.csv"\nscale = [1, 5]\n[items]\npath = "i.csv"'
    )
    (tmp_path / "i.csv").write_text(f"item_id,categories\nstar,SF\nghost,{horror}\n")
    fans = "".join(f"f{n},ghost,4\n" for n in reversed(range(30)))
    (tmp_path / "r.csv").write_text(f"user_id,item_id,rating\na,star,3\nb,star,5\n{fans}")
    with StageContext(Workspace.open(tmp_path), get_utc_date(), tmp_path / "run") as context:
        for stage in (LOAD, *SCORING):
            stage(context)
        [star] = (
            item["item_key"]
            for item in context.engine.read_table("items").to_pylist()
            if item["item_id"] == "star"
        )
        assert [
            entry.user_id for entry in recommend_reviewers(context.engine, [star], count=3)[0]
        ] == expected


@pytest.mark.parametrize(("item", "categories"), [("new", {"Sushi", "Asian"}), ("novel", {"Asian"})])
def test_unreviewed_item_gets_a_panel_for_its_categories(panel, item, categories):
    groups = [group for group in panel("--for", item)["groups"] if group["role"] == "diversify"]
    assert {group["property"].partition(" ")[2] for group in groups} == categories
    assert len(panel("--for", "alien")["notes"]) == 1


def test_representative_panel_for_an_item_comes_from_its_audience(panel):
    audience = {user for user, item, *_ in REVIEWS if "Asian" in map(PARENTS.get, ITEMS[item])}
    actual = panel("--objective", "representative", "--for", "novel")
    assert set(actual["members"]) <= audience and actual["pool"] == len(audience) < len(USERS)


def test_values_of_a_text_column_are_one_property(panel, publication):
    actual = panel("--must", "city Oslo", "--must", "city Lima", "--size", 90)
    assert set(actual["members"]) == {user for user, (city, *_) in USERS.items() if city in ("Oslo", "Lima")}
    groups = pq.read_table(publication.get_table_path("panel_groups")).to_pandas().set_index("name")
    assert groups.loc["city Oslo", ["property", "bucket"]].tolist() == ["city", "Oslo"]
    assert groups.property["activity student"] != "activity" == groups.property["activity: low 1"]


def test_ranges_use_the_values_of_derived_properties(panel):
    counts, profiles = Counter(user for user, *_ in REVIEWS), compute_expected_profiles()
    actual = panel(
        "--size",
        90,
        "--must",
        "activity: 4 to 17",
        "--must",
        "age: 31 to 66",
        "--must-not",
        "avgRating Latin: 3 to 4",
    )
    assert set(actual["members"]) == {
        user
        for user, (_, age, _) in USERS.items()
        if 4 <= counts[user] <= 17
        and 31 <= age <= 66
        and not 0.5 <= profiles[user].get("avgRating Latin", 0) <= 0.75
    }


@pytest.mark.parametrize("objective", ["coverage", "precision", "lottery"])
def test_one_member_per_value_of_a_users_column(panel, objective):
    members = panel("--objective", objective, "--one-per", "age", "--size", 30, "--match", "city")["members"]
    assert len({USERS[user][1] for user in members}) == 30


def test_estimate_corrects_planted_biases(cli, publication, tmp_path):
    counts = Counter(user for user, *_ in REVIEWS)
    generous = [user for user, (*_, bias) in USERS.items() if 0.7 < bias < 1.3 and counts[user] > 8]
    (tmp_path / "a.csv").write_text("user_id,rating\n" + "".join(f"{user},4\n" for user in generous))
    command = ["estimate", tmp_path / "a.csv", "--workspace", publication.workspace.root]
    actual = json.loads(cli(*command, "--json").out)
    assert (actual["panel_mean"], actual["n_answers"], actual["crowd_size"]) == (4, len(generous), len(USERS))
    assert actual["low"] < actual["estimate"] < actual["high"] < 3.4
    for row, code in (
        ("nobody,3", "unknown_member"),
        ("u1,6", "invalid_rating"),
        ("u1,nan", "invalid_rating"),
        ("", "no_answers"),
    ):
        (tmp_path / "a.csv").write_text(f"user_id,rating\n{row}")
        assert cli(*command).error.code == code


def test_anonymous_reviewers_and_suspects_are_never_offered(tmp_path):
    (tmp_path / "crowdcred.toml").write_text(
        '[reviews]\npath = "r.csv"\nscale = [1, 5]\nanonymous = ["guest"]\n[items]\npath = "i.csv"\n'
        '[verdicts]\npath = "v.csv"'
    )
    (tmp_path / "i.csv").write_text("item_id,categories\nstar,SF\nghost,Horror\n")
    (tmp_path / "v.csv").write_text("user_id,verdict\ncheat,fraud\n")
    (tmp_path / "r.csv").write_text(
        "user_id,item_id,rating\na,star,3\nb,star,5\nfan,ghost,4\nguest,ghost,2\nguest,ghost,3\ncheat,ghost,5\n"
    )
    run_date(Workspace.open(tmp_path), get_utc_date())
    with get_publication(Workspace.open(tmp_path)).open() as engine:
        population = load_population(engine)
        for objective in ("coverage", "representative", "precision", "lottery"):
            assert sorted(choose_panel(population, PanelRequest(objective=objective)).members) == [
                "a",
                "b",
                "fan",
            ]
        assert "cheat" in choose_panel(population, PanelRequest(seated=["cheat"])).members
        keys = {item["item_id"]: item["item_key"] for item in engine.read_table("items").to_pylist()}
        assert [entry.user_id for entry in recommend_reviewers(engine, [keys["star"]])[0]] == ["fan"]
