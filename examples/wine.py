"""Tune optimizers for a softmax classifier of the wines that ship with scikit-learn.

python -m sweep tune --plugin examples/wine.py --func wine --opt sgd,adam --batch 16 --steps 300
"""

import numpy as np
from scipy.special import log_softmax
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import sweep

X, y = load_wine(return_X_y=True)
X, X_held, y, y_held = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
mean, deviation = X.mean(axis=0), X.std(axis=0)


@sweep.function(
    shapes={"w": (3, 13), "b": (3,)},
    data=((X - mean) / deviation, y),
    validation=((X_held - mean) / deviation, y_held),
)
def wine(w, b, X, y):
    return -np.mean(log_softmax(X @ w.T + b, axis=1)[np.arange(len(y)), y])
