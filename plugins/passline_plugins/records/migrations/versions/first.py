"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision, down_revision = "1", None


def upgrade() -> None:
    def required(kind: Any, *names: str, primary_key: bool = False) -> list[Column[Any]]:
        return [Column(name, kind, nullable=False, primary_key=primary_key) for name in names]

    def seq() -> Column[Any]:
        return Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)

    op.create_table(
        "parts",
        seq(),
        Column("id", Text, nullable=False, unique=True),
        *required(BigInteger, "time"),
        *required(Text, "station", "lot", "recipe", "part", "verdict", "reason", "cause", "setup"),
        *required(Text, "machine", "worker", "note"),
        *required(Boolean, "marginal"),
        *required(Integer, "code"),
        *required(JSON, "measurements", "texts", "missed"),
        *required(Double, "ms", "analysis_ms"),
        Column("serial", Text),
        Column("link_id", Integer),
        Column("acknowledged", Boolean),
    )
    op.create_index("parts_by_time", "parts", ["time", "id", "station", "recipe", "verdict", "marginal"])
    op.create_index("parts_by_lot", "parts", ["lot", "time", "id", "station", "recipe", "verdict", "marginal"])
    op.create_index("parts_by_name", "parts", ["part"])
    op.create_index("parts_by_serial", "parts", ["serial"])
    op.create_table("setups", *required(Text, "key", primary_key=True), *required(JSON, "setup"))
    op.create_table(
        "tallies",
        *required(BigInteger, "time", primary_key=True),
        *required(Text, "station", "lot", "recipe", "verdict", "cause", primary_key=True),
        *required(Boolean, "marginal", primary_key=True),
        *required(BigInteger, "parts"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "evidence",
        seq(),
        Column("id", Text, nullable=False, unique=True),
        *required(Text, "station"),
        *required(BigInteger, "size"),
        *required(LargeBinary, "overlay"),
        sqlite_autoincrement=True,
    )
    op.create_index("evidence_by_station", "evidence", ["station", "seq", "id", "size"])
    op.create_table(
        "frames",
        *required(Text, "id", "view", primary_key=True),
        Column("bits", Integer),
        *required(LargeBinary, "data"),
    )
    op.create_table("usage", *required(Text, "station", primary_key=True), *required(BigInteger, "size"))
    op.create_table(
        "reviews",
        seq(),
        Column("id", Text, nullable=False, index=True),
        *required(BigInteger, "time"),
        *required(Text, "by", "finding", "note"),
    )
    op.create_table("marks", *required(Text, "name", primary_key=True), *required(Text, "id"))
    op.create_table("accounts", *required(Text, "name", primary_key=True), *required(Text, "role", "password"))
    op.create_table(
        "tokens", *required(Text, "sha256", primary_key=True), *required(Text, "account"), Column("expires", BigInteger)
    )
