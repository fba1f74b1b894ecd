"""Write order.npz: scans, sorts, quantiles, histograms and selections, by NumPy and PyTorch.

Each result has a row of the same name in order_test.go.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from make_fixtures import draw, inf, nan, replaced, rng, t

x = draw(3, 4, 5)
holes = replaced(replaced(x, rng.random(x.shape) < 0.3, nan), (1, 2), nan)
special = np.array([[2, nan, -inf, 0, -0.0, 2, inf, nan, -3, 0], [1, 1, 1, nan, -inf, -inf, 7, 0, 1, -1]])
labels = rng.integers(0, 7, (3, 4, 5))
tenths = np.arange(-3, 24) / 10  # many lie on an edge, or next to one
inputs = {"x": x, "holes": holes, "special": special, "labels": labels, "tenths": tenths}
q = [0, 0.1, 0.5, 0.85, 1]
edges = [-3, -1, -1, 0.25, x.max()]


def scans() -> dict[str, Any]:
    return {
        "cumsum": x.cumsum(1),
        "cumsum_skip": np.nancumsum(holes, -1),
        "cumprod": x.cumprod(0),
        "cumprod_skip": np.nancumprod(holes, 0),
        "cummin": np.minimum.accumulate(special, 1),
        "cummax": np.maximum.accumulate(x, -1),
    }


def sorts() -> dict[str, Any]:
    top, bottom = t(special).sort(descending=True, stable=True), t(x).topk(2, 1, largest=False)
    row = np.sort(special[0])
    return {
        "sort": np.sort(special, kind="stable"),
        "sort_axis": np.sort(x, 0),
        "sort_descending": top.values,
        "argsort": np.argsort(special, kind="stable"),
        "argsort_descending": top.indices,
        "argsort_integers": np.argsort(labels, 1, kind="stable"),
        "topk": t(special).topk(4).values,
        "topk_positions": top.indices[:, :4],
        "topk_smallest": bottom.values,
        "topk_smallest_positions": bottom.indices,
        "searchsorted": np.searchsorted(row, special),
        "searchsorted_right": np.searchsorted(row, special, "right"),
    }


def statistics() -> dict[str, Any]:
    return {
        "quantile": np.quantile(x, q),
        "quantile_axes": np.quantile(x, q, (0, 2), keepdims=True),
        "quantile_nan": np.quantile(holes, q, 0),
        "quantile_skip": np.nanquantile(holes, q, -1),
        "median": np.median(x, 1),
        "median_skip": np.nanmedian(holes, (1, 2)),
        "sum_skip": np.nansum(holes, -1),
        "prod_skip": np.nanprod(holes, 0),
        "mean_skip": np.nanmean(holes, -1, keepdims=True),
        "var_skip": np.nanvar(holes, -1),
        "std_skip": np.nanstd(holes, 0, ddof=1),
        "min_skip": np.nanmin(holes, -1),
        "max_skip": np.nanmax(holes, -1),
        "argmin_skip": np.nanargmin(special, 1),
        "argmax_skip": np.nanargmax(holes.reshape(3, -1), 1),
    }


def counts() -> dict[str, Any]:
    return {
        "histogram": np.histogram(x, 7)[0],
        "histogram_edges": np.histogram(x, 7)[1],
        "histogram_between": np.histogram(holes, 8, (-2, 2))[0],
        "histogram_uneven": np.histogram(x, edges)[0],
        "histogram_weighted": np.histogram(labels, 3, weights=x)[0],
        "histogram_constant": np.histogram([2, 2], 3)[0],
        "histogram_tenths64": np.histogram(tenths, 20, (0, 2))[0],
        "histogram_tenths32": np.histogram(tenths.astype(np.float32), 20, (0, 2))[0],
        "bincount": np.bincount(labels.ravel()),
        "bincount_weighted": np.bincount(labels.ravel(), x.ravel(), 9),
        "one_hot": np.eye(8)[labels],
    }


def selections() -> dict[str, Any]:
    values, inverse, occurrences = np.unique(special, return_inverse=True, return_counts=True)
    return {
        "extract": x[x > 1],
        "extract_broadcast": x[:, x[0] > 0].ravel(),
        "compress": x[:, x[0, :, 0] > 0],
        "nonzero": np.argwhere(labels % 3),
        "unique": values,
        "unique_inverse": inverse,
        "unique_counts": occurrences,
    }


def main() -> None:
    with warnings.catch_warnings(action="ignore"):  # of rows that are all NaN
        results = scans() | sorts() | statistics() | counts() | selections()
    results |= {f"in_{name}": array for name, array in inputs.items()}
    arrays: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in results.items()}
    np.savez_compressed(Path(__file__).with_name("order.npz"), **arrays)


if __name__ == "__main__":
    main()
