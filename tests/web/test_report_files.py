"""Which files of the workspace the app serves."""

from tests.support.web import NEWEST, create_client


def test_report_files_are_served_except_internal_tables(client, site):
    files = [file for file in (site / "reports").rglob("*") if file.is_file()]
    assert {"keyed", "tables", "panels", "figures", "evaluation"} <= {
        part for file in files for part in file.parts
    }
    for file in files:
        response = client.get(f"/{file.relative_to(site)}")
        if "keyed" in file.parts or file.name == "manifest.json":
            assert response.status_code == 404
        elif file.suffix == ".html":  # served with links to the app
            assert response.text.partition("<body>")[0] == file.read_text().partition("<body>")[0], file
        else:
            assert response.content == file.read_bytes(), file
    assert f"As of {NEWEST}" in client.get("/reports/latest/").text


def test_paths_outside_published_files_are_not_served(writable_site):
    reports, client = writable_site / "reports", create_client(writable_site)
    (reports / ".staging").mkdir(exist_ok=True)
    (reports / ".staging" / "index.html").write_text("unfinished")
    (reports / "latest" / "tables" / "link.toml").symlink_to(writable_site / "crowdcred.toml")
    for path in (
        ".staging/index.html",
        "%2e%2e/crowdcred.toml",
        "latest/tables/..%2f..%2f..%2fcrowdcred.toml",
        "latest/tables/%2e%2e/keyed/users/part-0.parquet",
        f"{writable_site}/crowdcred.toml",
        "latest/tables/link.toml",
        "latest/tables/",
        "latest/tables/a%00.csv",
        "2024-99-99/index.html",
    ):
        assert client.get(f"/reports/{path}").status_code == 404, path
