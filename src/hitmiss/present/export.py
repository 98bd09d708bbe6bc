"""Saves a table as CSV or Parquet."""

import io

import polars as pl

from hitmiss.present.output_files import write_file

# A spreadsheet runs a cell that starts with one of these as a formula. A plain negative number is safe.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_NUMBER = r"^-\d+(\.\d+)?$"


def save_table(table: pl.DataFrame, path: str) -> None:
    content = io.BytesIO()
    if path.lower().endswith(".parquet"):
        table.write_parquet(content)
    else:
        texts = [pl.col(name) for name, kind in table.schema.items() if kind == pl.String]
        risky = [(text, text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)) for text in texts]
        table = table.with_columns(pl.when(~risk).then(text).otherwise("'" + text) for text, risk in risky)
        # Without the mark, Excel reads UTF-8 as the machine's own code page.
        is_ascii = not any(table.select(text.str.contains(r"[^\x00-\x7f]").any()).item() for text in texts)
        table.write_csv(content, include_bom=not is_ascii, separator="\t" if path.lower().endswith(".tsv") else ",")
    write_file(path, content.getvalue())
