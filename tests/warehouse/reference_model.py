"""A plain model of the warehouse's reviews: a list of versions, each with the loads that contain it."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Row(NamedTuple):
    user_id: str
    item_id: str
    time: dt.datetime | None
    rating: int
    text: str | None = None  # None if the file has no text column
    deleted: dt.datetime | bool = False

    @property
    def key(self):
        return self[:3]


@dataclass
class Version:
    key: tuple
    rating: int | None
    text: str | None
    deleted_at: dt.datetime | None
    load_ids: set = field(default_factory=set)
    batch_ids: frozenset = frozenset()  # of a derived version, which lasts until one of these is unloaded


@dataclass
class ReferenceModel:
    versions: list = field(default_factory=list)
    paths: dict = field(default_factory=dict)  # of the active loads, by id
    erased: set = field(default_factory=set)

    def get_reviews(self, date):
        """Return {(user_id, item_id): (time, rating)} as of a date."""
        end, reviews = dt.datetime.combine(date + dt.timedelta(days=1), dt.time()), {}
        for key, state in sorted(self.get_states().items(), key=lambda item: item[0][2] or dt.datetime.min):
            if state.rating and (key[2] or dt.datetime.min) < end <= (state.deleted_at or end):
                reviews[key[:2]] = (key[2], state.rating)
        return reviews

    def get_states(self, versions=None):
        """Return each key's last version, with the rating and text that it inherits."""
        states = {}
        for version in self.versions if versions is None else versions:
            earlier = states.get(version.key, version)
            text = earlier.text if version.text is None else version.text
            states[version.key] = replace(version, rating=version.rating or earlier.rating, text=text)
        return states

    def load_files(self, files, now, *, is_reload=False):
        """`files` has (load id, path, rows read, continued load id). Return the new versions."""
        batch = []
        for load_id, path, rows, continued_id in files:
            for version in self.versions:
                if continued_id in version.load_ids:
                    version.load_ids.add(load_id)
            for row in {row.key: row for row in rows if row.user_id not in self.erased}.values():
                own = self._find_last_version(path, row.key)
                batch.append((load_id, row, own if own and self._is_repeat(row, own) else None))
        changed_keys = {row.key for _, row, own in batch if is_reload and not own}
        version_count = len(self.versions)
        for load_id, row, own in batch:
            version = None if row.key in changed_keys else own
            if not version:
                history = [version for version in self.versions if version.key == row.key]
                if history and self._is_repeat(row, history[-1], any(version.text for version in history)):
                    version = history[-1]
                else:
                    version = self._add_version(row, now)
            version.load_ids.add(load_id)
        self.paths |= {load_id: path for load_id, path, *_ in files}
        return self.versions[version_count:]

    def delete_earlier_reviews(self, new_versions, batch_ids):
        last_versions = {version.key: version for version in self.versions}
        for key, last in last_versions.items():
            holders = {i for version in self.versions if version.key == key for i in version.load_ids}
            times = [
                deletion.deleted_at
                for deletion in new_versions
                if deletion.deleted_at
                and deletion is last_versions[deletion.key]
                and deletion.key[:2] == key[:2]
                and (None in (key[2], deletion.key[2]) or key[2] < deletion.key[2])
                and self._get_index(last) < self._get_index(deletion)
                and min(deletion.load_ids) not in holders
            ]
            if times and not last.deleted_at:
                self.versions.append(Version(key, None, None, min(times), batch_ids=batch_ids))

    def apply_snapshot(self, member_ids, batch_ids, now):
        present = self.get_states([version for version in self.versions if version.load_ids & member_ids])
        for key, state in self.get_states().items():
            target = present.get(key, Version(key, None, None, now))
            if target.deleted_at and state.deleted_at:
                continue
            if target.deleted_at or state.deleted_at or target.rating != state.rating:
                self.versions.append(
                    Version(key, target.rating, None, target.deleted_at, batch_ids=batch_ids)
                )

    def drop_loads(self, load_ids, *, is_unload):
        self.paths = {load_id: path for load_id, path in self.paths.items() if load_id not in load_ids}
        for version in self.versions:
            version.load_ids -= load_ids
        self.versions = [
            version
            for version in self.versions
            if version.load_ids or (version.batch_ids and not (is_unload and version.batch_ids & load_ids))
        ]

    def erase_reviewer(self, user_id):
        self.erased.add(user_id)
        self.versions = [version for version in self.versions if version.key[0] != user_id]

    def _add_version(self, row, now):
        if row.deleted is True:
            self.versions.append(Version(row.key, None, "" if row.text == "" else None, now))
        else:
            self.versions.append(Version(row.key, row.rating, row.text, row.deleted or None))
        return self.versions[-1]

    def _get_index(self, version):
        return next(index for index, other in enumerate(self.versions) if other is version)

    def _find_last_version(self, path, key):
        for load_id in sorted((i for i in self.paths if self.paths[i] == path), reverse=True):
            for version in reversed(self.versions):
                if version.key == key and load_id in version.load_ids:
                    return version
        return None

    @staticmethod
    def _is_repeat(row, version, had_text=False):
        if row.deleted is True:
            return version.deleted_at is not None
        text = version.text if had_text else version.text or ""
        return (row.rating, row.deleted or None) == (version.rating, version.deleted_at) and row.text in (
            None,
            text,
        )
