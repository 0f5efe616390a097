"""The indexing ops, sorting and attention, once in NumPy and once in PyTorch. Dimensions and indices are from 1."""
import numpy as np


def coordinates(dim, index):
    places = list(np.indices(index.shape))
    places[dim - 1] = index.astype("i8") - 1
    return tuple(places)


def corner(source, index):
    return source[tuple(map(slice, index.shape))]


class NumPy:
    def gather(x, dim, index):
        return x[coordinates(dim, index)]

    def index_select(x, dim, index):
        return np.take(x, index.astype("i8") - 1, dim - 1)

    def scatter(x, dim, index, source):
        out = x.copy()
        out[coordinates(dim, index)] = corner(source, index)
        return out

    def scatter_add(x, dim, index, source):
        out = x.copy()
        np.add.at(out, coordinates(dim, index), corner(source, index))
        return out

    def index_add(x, dim, index, source):
        out = x.copy()
        np.add.at(out, (slice(None),) * (dim - 1) + (index.astype("i8") - 1,), source)
        return out

    def bincount(index, n):
        return np.bincount(index.ravel().astype("i8") - 1, minlength=n)

    def order(x, dim, descending):
        if not descending:
            return np.argsort(x, dim - 1, kind="stable") + 1
        backwards = np.argsort(np.flip(x, dim - 1), dim - 1, kind="stable")
        return x.shape[dim - 1] - np.flip(backwards, dim - 1)

    def top(x, k, dim):
        return NumPy.gather(x, dim, NumPy.order(x, dim, True).take(np.arange(k), dim - 1))

    def attention(q, k, v, causal, scale):
        k, v = (np.repeat(t, q.shape[1] // t.shape[1], 1) for t in (k, v))
        scores = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
        if causal:
            scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
        weights = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf))
        return weights / weights.sum(3, keepdims=True) @ v


def tensor(x):
    import torch

    return torch.from_numpy(x.copy())


def from_zero(index):
    return tensor(index.astype("i8") - 1)


class PyTorch:
    def gather(x, dim, index):
        return tensor(x).gather(dim - 1, from_zero(index))

    def index_select(x, dim, index):
        return tensor(x).index_select(dim - 1, from_zero(index))

    def scatter(x, dim, index, source):
        return tensor(x).scatter(dim - 1, from_zero(index), tensor(source))

    def scatter_add(x, dim, index, source):
        return tensor(x).scatter_add(dim - 1, from_zero(index), tensor(source))

    def index_add(x, dim, index, source):
        return tensor(x).index_add(dim - 1, from_zero(index), tensor(source))

    def bincount(index, n):
        return from_zero(index).ravel().bincount(minlength=n)

    def order(x, dim, descending):
        return tensor(x).sort(dim=dim - 1, descending=descending, stable=True).indices + 1

    def top(x, k, dim):
        return tensor(x).topk(k, dim - 1).values

    def attention(q, k, v, causal, scale):
        from torch.nn.functional import scaled_dot_product_attention as attend

        return attend(tensor(q), tensor(k), tensor(v), is_causal=causal, scale=scale, enable_gqa=True)
