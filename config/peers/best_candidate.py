"""The best partition of `choose_k` into two or more clusters, even where none is significant."""

from entrospace import choose_k


def select_best_candidate(data, seed):
    return {"labels": choose_k(data, random_state=seed).get_labels()}
