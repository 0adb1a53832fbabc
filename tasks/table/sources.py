"""A user's own table."""

from pathlib import Path

from ..numeric.sources import Arrays, OneFile, Roles


class OwnTable(OneFile):
    """Your own table, with a row for each input: CSV, .xlsx, JSON or Parquet, zipped or not."""

    modality = "tabular"

    def arrays(self, path: Path, roles: Roles, encoding: str | None) -> Arrays:
        from .features import features_of

        return features_of(self.file(path, encoding), roles)

    def describe(self, path: Path) -> str:
        return f"your table in {path.name}"


TABLES = OwnTable()
