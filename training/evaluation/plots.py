"""Pictures of how the prompts of each class lie."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics.pairwise import cosine_similarity

MOST_CLASSES = 20
"""More cannot be told apart by colour. Those with the most prompts are drawn."""


def plot_tsne(prompts: Mapping[str, np.ndarray], title: str) -> Figure:
    names, prompts_PE, class_P = _drawn(prompts)
    perplexity = min(30, max(1, (len(class_P) - 1) / 3))
    points_P2 = TSNE(perplexity=perplexity, metric="cosine", random_state=0).fit_transform(prompts_PE)
    figure = Figure((8, 6), layout="constrained")
    axes = figure.add_subplot(title=f"t-SNE of {title}", xticks=[], yticks=[])
    colours = colormaps["tab10" if len(names) <= 10 else "tab20"]
    dots = [axes.scatter(*points_P2[class_P == index].T, color=colours(index)) for index in range(len(names))]
    figure.legend(dots, names, loc="outside right upper")
    return figure


def plot_similarity(prompts: Mapping[str, np.ndarray], title: str) -> Figure:
    names, prompts_PE, class_P = _drawn(prompts)
    cosine_PP, same_PP = cosine_similarity(prompts_PE), class_P[:, None] == class_P
    figure = Figure((13, 6), layout="constrained")
    figure.suptitle(f"Cosine similarity of {title}")
    matrix, histogram = figure.subplots(1, 2)
    figure.colorbar(matrix.imshow(cosine_PP))
    middles = [np.flatnonzero(class_P == index).mean() for index in range(len(names))]
    matrix.set_xticks(middles, names, rotation=90)
    matrix.set_yticks(middles, names)
    bins = np.histogram_bin_edges(cosine_PP, 40).tolist()
    for label, pairs_PP in (("same class", np.triu(same_PP, 1)), ("different classes", np.triu(~same_PP, 1))):
        if pairs_PP.any():
            histogram.hist(cosine_PP[pairs_PP], bins, density=True, alpha=0.6, label=label)
    histogram.set(xlabel="cosine", ylabel="density of pairs")
    histogram.legend()
    return figure


def _drawn(prompts: Mapping[str, np.ndarray]) -> tuple[list[str], np.ndarray, np.ndarray]:
    names = sorted(sorted(prompts, key=lambda name: -len(prompts[name]))[:MOST_CLASSES])
    class_P = np.repeat(np.arange(len(names)), [len(prompts[name]) for name in names])
    # Matplotlib would read what lies between two dollar signs as a formula.
    return [name.replace("$", r"\$") for name in names], np.concatenate([prompts[name] for name in names]), class_P
