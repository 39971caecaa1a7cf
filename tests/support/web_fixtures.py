"""Fixtures of the web tests, shared by tests/web/ and tests/integration/. They import the app lazily."""

import shutil

import pytest


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A workspace with two published dates. Tests that modify it use `writable_site`."""
    from tests.support.web import write_site

    return write_site(tmp_path_factory.mktemp("site"))


@pytest.fixture
def writable_site(site, tmp_path):
    return shutil.copytree(site, tmp_path / "site", symlinks=True)


@pytest.fixture(scope="session")
def client(site):
    from tests.support.web import create_client

    return create_client(site)


@pytest.fixture(scope="session")
def attacked_site(tmp_path_factory):
    """A workspace with two incidents. Tests that record verdicts use `moderated_site`."""
    from tests.support.attacked_site import write_attacked_site

    return write_attacked_site(tmp_path_factory.mktemp("attacked"))


@pytest.fixture
def moderated_site(attacked_site, tmp_path):
    return shutil.copytree(attacked_site, tmp_path / "site", symlinks=True)


@pytest.fixture(scope="session")
def attacked_client(attacked_site):
    from tests.support.web import create_client

    return create_client(attacked_site)
