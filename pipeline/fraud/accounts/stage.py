"""The account-level part of the `fraud` stage."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.arrow import convert_to_table
from pipeline.engine.named_tables import write_named_rows
from pipeline.engine.partitions import ROW_GROUP_SIZE
from pipeline.fraud.accounts.assessment import Assessment, assess_risk
from pipeline.fraud.accounts.inputs import (
    EngineAccountSource,
    read_incident_members,
    read_text_signatures,
    read_verdicts,
)
from pipeline.fraud.accounts.risk import Verdicts
from pipeline.fraud.accounts.signals import measure_accounts
from pipeline.fraud.accounts.texts import find_text_duplicates
from pipeline.fraud.base import Site
from pipeline.schemas.published import get_column_names
from pipeline.stages.context import StageContext

SUSPECT_REASONS = pa.schema({"user_key": pa.int32(), "reasons": pa.string()})


def assess_accounts(context: StageContext, site: Site) -> None:
    """Write `account_risk` and `suspect_reasons`, and publish `reviewer_risk`. Needs `incident_members`."""
    engine = context.engine
    texts, verdicts = find_text_duplicates(read_text_signatures(engine)), read_verdicts(engine)
    source = EngineAccountSource(engine, site)
    measurements = measure_accounts(source)
    assessment = assess_risk(source, measurements, texts, read_incident_members(engine), verdicts)
    keys = measurements.activity.keys
    del measurements

    risks = convert_to_table(
        {
            "user_key": keys,
            "risk": assessment.risk,
            "is_suspect": assessment.is_suspect,
            "independence": assessment.independence,
        }
    )
    sentences = pa.array(assessment.reasons.sentences, pa.string())
    describe = partial(_describe_accounts, risks, assessment, sentences, _label_verdicts(keys, verdicts))
    starts = range(0, len(keys), ROW_GROUP_SIZE)
    readers = [
        partial(describe, np.arange(start, min(start + ROW_GROUP_SIZE, len(keys)))) for start in starts
    ]
    shown_rows = np.flatnonzero(assessment.is_suspect | (assessment.independence < 1))
    target = context.get_table_path("reviewer_risk")
    engine.run_concurrently(
        partial(write_named_rows, engine.files.copy(), readers, get_column_names("reviewer_risk"), target),
        partial(engine.write_table, "account_risk", risks),
    )
    engine.write_table(
        "suspect_reasons", describe(shown_rows).select(SUSPECT_REASONS.names).cast(SUSPECT_REASONS)
    )
    context.write_metadata("account_risk", assessment.summary.model_dump())


def _label_verdicts(keys: np.ndarray, verdicts: Verdicts) -> pa.DictionaryArray:
    """Return the verdict on each account of `keys`, or null."""
    labels = np.full(len(keys), -1, np.int8)
    labels[keys.searchsorted(verdicts.user_keys)] = np.where(verdicts.is_on_account, verdicts.is_fraud, -1)
    return pa.DictionaryArray.from_arrays(labels, ["genuine", "fraud"], mask=labels < 0)


def _describe_accounts(
    risks: pa.Table, assessment: Assessment, sentences: pa.Array, verdicts: pa.Array, rows: np.ndarray
) -> pa.Table:
    """Return the `rows` of `risks`, with their reasons and verdicts. Every account has a first reason."""
    parts = [
        sentences.take(pa.array(indices, mask=indices < 0))
        for indices in assessment.reasons.indices.take(rows, axis=1)
    ]
    reasons = pc.binary_join_element_wise(*parts, "; ", null_handling="skip")
    return (
        risks.take(rows)
        .append_column("reasons", reasons.dictionary_encode())
        .append_column("verdict", verdicts.take(rows))
    )
