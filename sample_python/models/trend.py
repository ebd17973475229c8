"""A smoothed temperature for each station and day."""

from typing import Any

import pandas as pd


def model(dbt: Any, session: Any) -> pd.DataFrame:
    dbt.config(materialized="incremental", unique_key=["station", "day"])
    days = dbt.ref("daily").order("day").df()
    days["smoothed"] = days.groupby("station")["mean"].transform(lambda means: means.ewm(span=3).mean())
    if dbt.is_incremental:
        [(last,)] = session.sql(f"select max(day) from {dbt.this}").fetchall()
        days = days[days["day"] >= last]
    return days[["station", "day", "smoothed"]]
