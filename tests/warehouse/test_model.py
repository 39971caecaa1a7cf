"""Random sequences of operations must give the same reviews in the warehouse and in a plain model.

CROWDCRED_MODEL_SEEDS=0:500 runs more sequences.
"""

import copy
import datetime as dt
import itertools
import os
import random

import pytest

from pipeline.common.errors import UsageError
from pipeline.config.workspace import Workspace
from pipeline.warehouse.erasure import erase_reviewers
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest import ROW_OUTCOMES
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.unload import revert_loads
from tests.support.workspaces import write_csv
from tests.warehouse.inspection import read_ids, read_reviews, read_stored_table
from tests.warehouse.reference_model import ReferenceModel, Row

SEEDS = range(*map(int, os.environ.get("CROWDCRED_MODEL_SEEDS", "0:8").split(":")))
STEP_COUNT = 4
USERS, ITEMS = ("ann", "bob"), ("x", "y")
TIMES = (dt.datetime(2024, 1, 1, 12), dt.datetime(2024, 1, 1, 12), dt.datetime(2024, 1, 2, 12), None)
FIRST_DATE = dt.date(2024, 1, 3)


class Simulation:
    """Applies each operation to a workspace and to the model."""

    def __init__(self, directory, seed):
        self.directory, self.rng, self.model = directory, random.Random(seed), ReferenceModel()
        self.date, self.serials = FIRST_DATE, itertools.count()
        self.files, self.loaded = {}, {}  # rows by path; (load id, rows) by path
        self.paths, self.continued = {}, {}  # by load id: the path, and the id of the continued load
        self.member_ids, self.history = set(), []
        self.settings = {
            "mode": self.rng.choice(["append", "append", "snapshot"]),
            "scale": [1, 5],
            "missing": [],
        }

    def generate_rows(self, has_text):
        """The last row is unique, so that no file is a copy of another."""
        choose = self.rng.choice
        deletions = [False] * 6 + [True, dt.datetime(2024, 1, 3, 6)]
        return [
            Row(
                choose(USERS), choose(ITEMS), choose(TIMES), choose((1, 2, 2, 3)),
                choose(("", "good", "good", "bad")) if has_text else None, choose(deletions),
            )
            for _ in range(self.rng.randint(1, 5))
        ] + [Row(f"u{next(self.serials)}", "z", TIMES[0], 4, "" if has_text else None)]  # fmt: skip

    def edit_files(self):
        path = f"incoming/{self.rng.choice('abc')}.csv"
        old_rows, has_text = self.files.get(path, []), path.endswith("a.csv")
        new_rows = self.generate_rows(has_text)
        match self.rng.choice(["append", "overwrite", "export", "export", "correct", "remove"]):
            case "append":
                self.files[path] = old_rows + new_rows
            case "export":
                self.files[path] = new_rows[-2:] + [row for row in old_rows if self.rng.random() < 0.85]
            case "correct" if self.files:
                row = self.rng.choice(self.rng.choice(list(self.files.values())))
                correction = row._replace(rating=5, text="fixed" if has_text else None, deleted=False)
                self.files[path] = [new_rows[-1], correction]
            case "remove" if len(self.files) > 1 and old_rows:
                del self.files[path]
                return (self.directory / path).unlink()
            case _:
                self.files[path] = new_rows[::-1]
        columns = [name for name in Row._fields if has_text or name != "text"]
        header = [{"time": "timestamp", "deleted": "deleted_at"}.get(name, name) for name in columns]
        rows = [[getattr(row, name) for name in columns] for row in self.files[path]]
        return write_csv(self.directory / path, header, rows)

    def open_workspace(self):
        lines = "".join(f"{key} = {value!r}\n" for key, value in self.settings.items())
        config = f'[engine]\nthreads = 1\n[reviews]\npath = "incoming/*.csv"\n{lines}'
        (self.directory / "crowdcred.toml").write_text(config)
        return Workspace.open(self.directory)

    def load(self, *, is_reload=False, keep_old_readings=False):
        options = {"as_of": self.date, "confirm_deletions": True, "keep_old_readings": keep_old_readings}
        loads = load_sources(self.open_workspace(), **options)
        assert all(load.read == sum(getattr(load, name) for name in ROW_OUTCOMES) for load in loads)
        order = [(load.load_id, load.path) for load in loads if load.checksum]
        changed = {path for path, rows in self.files.items() if rows != self.loaded.get(path, (0, []))[1]}
        assert {path for _, path in order} == (set(self.files) if is_reload else changed)
        assert not self.load_model(self.model, order, {load.load_id for load in loads}, is_reload)
        self.paths |= {load.load_id: load.path for load in loads}
        self.loaded |= {path: (load_id, self.files[path]) for load_id, path in order}
        if is_reload:
            self.loaded = {path: self.loaded[path] for path in self.files}

        member_ids = {self.loaded[path][0] for path in self.files}
        if self.settings["mode"] == "snapshot" and member_ids != self.member_ids:
            self.member_ids, active = member_ids, self.model.paths
            members = {
                max((i for i in active if active[i] == self.paths[member] and i <= member), default=0)
                for member in member_ids
            }
            self.model.apply_snapshot(members, frozenset(load.load_id for load in loads), self.now)
            self.model.paths |= {load.load_id: load.path for load in loads}
            if members == member_ids:  # independent of the model: nothing counts that the files lack
                listed = {row.key for rows in self.files.values() for row in rows}
                assert {
                    (*pair, time) for pair, (time, _) in self.model.get_reviews(self.date).items()
                } <= listed

    def load_model(self, model, order, batch_ids, is_reload):
        """Return whether a reload would lose rows."""
        files, on_disk_ids, earlier_ids = [], set(), set(model.paths)
        for load_id, path in order:
            previous_id, previous_rows = self.loaded.get(path, (0, []))
            has_grown = previous_id and self.files[path][: len(previous_rows)] == previous_rows
            continued_id = previous_id if has_grown and previous_id in model.paths and not is_reload else None
            rows = self.files[path][len(previous_rows) if continued_id else 0 :]
            rated = [row for row in rows if row.deleted or str(row.rating) not in self.settings["missing"]]
            files.append((load_id, path, rated, continued_id))
            self.continued[load_id] = continued_id
            while has_grown and previous_id:
                on_disk_ids.add(previous_id)
                previous_id = self.continued.get(previous_id)
        new_versions = model.load_files(files, self.now, is_reload=is_reload)
        if self.settings["mode"] == "append":
            model.delete_earlier_reviews(new_versions, frozenset(batch_ids))
        if not is_reload:
            return False
        expected = describe_states(model)
        if self.settings["mode"] == "append":
            model.drop_loads(earlier_ids - on_disk_ids, is_unload=False)
        loses_rows = describe_states(model) != expected
        model.drop_loads(on_disk_ids, is_unload=False)
        return loses_rows

    def change_settings(self):
        key, values = self.rng.choice(
            [("scale", [[1, 5], [0, 5]]), ("missing", [[], ["3"]]), ("mode", ["append", "snapshot"])]
        )
        self.settings[key] = values[self.settings[key] == values[0]]
        try:
            self.load(is_reload=key != "mode")
        except UsageError as error:
            assert error.code == "reload_would_lose_rows"
            orders = itertools.permutations(self.files)
            assert any(
                self.load_model(copy.deepcopy(self.model), list(enumerate(order, 1000)), {1000}, True)
                for order in orders
            )
            self.load(keep_old_readings=True)

    def unload(self):
        load_id = self.rng.choice(list(self.model.paths))
        loads = read_manifest_cache(self.directory / "warehouse").loads
        revert_loads(self.open_workspace(), [str(load_id)])
        self.model.drop_loads({load_id}, is_unload=True)
        if load_id not in self.member_ids and loads[load_id - 1].batch_id != loads[-1].batch_id:
            self.member_ids = set()

    def run_step(self):
        self.date += dt.timedelta(days=1)
        self.now = dt.datetime.combine(self.date, dt.time())
        operation = self.rng.choice(["load"] * 5 + ["unload", "unload", "settings", "settings", "forget"])
        known_users = sorted({version.key[0] for version in self.model.versions} & set(USERS))
        if operation == "unload" and self.model.paths:
            self.unload()
        elif operation == "forget" and known_users:
            erase_reviewers(self.open_workspace(), known_users[:1])
            self.model.erase_reviewer(known_users[0])
        elif operation == "settings" and self.loaded:
            self.change_settings()
        else:
            for _ in range(self.rng.randint(1, 3)):
                self.edit_files()
            self.load()
        self.history.append((operation, dict(self.settings), dict(self.files)))


def describe_states(model):
    return {
        key: (state.rating, state.deleted_at, None if state.deleted_at else state.text or "")
        for key, state in model.get_states().items()
        if state.rating
    }


def read_texts(directory):
    user_ids, item_ids = read_ids(directory, "user"), read_ids(directory, "item")
    return {
        (user_ids[row["user_key"]], item_ids[row["item_key"]], row["reviewed_at"], row["text"])
        for row in read_stored_table(directory, "stored_texts")
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_random_operations_match_the_reference_model(tmp_path, seed):
    simulation, revision = Simulation(tmp_path, seed), 0
    model = simulation.model
    all_dates = [FIRST_DATE + dt.timedelta(days=offset) for offset in range(-2, STEP_COUNT + 1)]
    for _ in range(STEP_COUNT):
        previous = {date: model.get_reviews(date) for date in all_dates}
        simulation.run_step()
        dates = [simulation.date, simulation.rng.choice(all_dates)]
        manifest = read_manifest_cache(tmp_path / "warehouse")
        assert read_reviews(tmp_path, dates) == {date: model.get_reviews(date) for date in dates}, (
            simulation.history
        )
        assert read_texts(tmp_path) == {
            (*key, state.text) for key, state in model.get_states().items() if state.text
        }
        changed_dates = [date for date in all_dates if model.get_reviews(date) != previous[date]]
        assert all(manifest.get_change_causes(revision, date) for date in changed_dates)
        revision = manifest.revision
