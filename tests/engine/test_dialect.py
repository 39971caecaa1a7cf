import pytest

pytest.importorskip("sqlglot")

from pipeline.engine.spark.dialect import translate_query


def test_qualify_is_generated_unchanged():
    sql, tables = translate_query(
        "select * from t qualify rank() over (order by x) <= $n order by x", {"n": 2}
    )
    assert " ".join(sql.replace(" NULLS LAST", "").split()) == (
        "SELECT * FROM t QUALIFY RANK() OVER (ORDER BY x) <= 2 ORDER BY x"
    )
    assert tables == {"t"}
