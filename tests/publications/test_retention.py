import datetime as dt

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.config.settings import ReportSettings
from pipeline.publications.retention import select_expired_dates

YEAR = [dt.date(2024, 1, 1) + dt.timedelta(days=index) for index in range(366)]
PERIOD_COUNTS = st.none() | st.integers(1, 10)


def test_policy_keeps_days_then_week_ends_then_month_ends():
    policy = ReportSettings(keep_dates=2, keep_weeks=3, keep_months=3)
    kept_dates = sorted(set(YEAR) - select_expired_dates(YEAR, policy))
    assert [f"{date:%m-%d}" for date in kept_dates] == ["10-31", "11-30", "12-22", "12-29", "12-30", "12-31"]
    assert not select_expired_dates(YEAR, ReportSettings())


@settings(max_examples=25)
@given(st.sets(st.sampled_from(YEAR), max_size=60), PERIOD_COUNTS, PERIOD_COUNTS, PERIOD_COUNTS)
def test_pruning_every_night_equals_pruning_once(dates, day_count, week_count, month_count):
    policy = ReportSettings(keep_dates=day_count, keep_weeks=week_count, keep_months=month_count)
    kept_dates = set()
    for date in sorted(dates):
        kept_dates.add(date)
        kept_dates -= select_expired_dates(kept_dates, policy)
        assert date in kept_dates
    assert kept_dates == dates - select_expired_dates(dates, policy)
