"""Personal data is readable only by its owner, or by `privacy.group`."""

import grp
import os
import stat

from tests.support.moderation import append_settings

RUN = ("run", "--as-of", "2024-02-01", "--workspace")


def get_private_modes(directory):
    roots = [directory / "warehouse", *directory.glob("reports/2*/keyed")]
    paths = [path for root in roots for path in (root, *root.rglob("*"))] + list(
        directory.glob("moderation/*")
    )
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def test_modes_are_owner_only_until_group_is_set(cli, example):
    assert cli(*RUN, example).status == cli("token", "create", "dana", "--workspace", example).status == 0
    assert get_private_modes(example) == {0o700, 0o600}
    (example / "probe").touch()
    assert (example / "reports/latest/index.html").stat().st_mode == (example / "probe").stat().st_mode

    append_settings(example, f'[privacy]\ngroup = "{grp.getgrgid(os.getegid()).gr_name}"')
    assert cli("run", "--as-of", "2024-02-02", "--workspace", example).status == 0
    assert get_private_modes(example) == {0o2770, 0o660}


def test_unknown_group_is_rejected_before_loading(cli, example):
    append_settings(example, '[privacy]\ngroup = "no-such-group"')
    assert cli(*RUN, example).error.key == "privacy.group"
    assert not list((example / "warehouse").iterdir())
