"""Each check of a random output passes a right sample and fails a wrong one."""

import random
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

from random_checks import RULES, Output, Tensor


def tensor(values, *shape):
    return Tensor("F32", shape or (len(values),), tuple(values))


class Rules(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(0)

    def normal(self, mean, deviation):
        return tensor([self.random.gauss(mean, deviation) for _ in range(4000)], 2000, 2)

    def check(self, rule, right, wrongs, want=None, **named):
        verdicts = [
            RULES[rule](Output(got, want or right, named, 1e-3)) for got in (right, *wrongs)
        ]
        self.assertEqual(verdicts, [True, *[False] * len(wrongs)])

    def test_fixed(self):
        self.check("fixed", tensor([1.0001, 2]), [tensor([1.01, 2])], tensor([1, 2]))

    def test_normal(self):
        wrongs = self.normal(3.3, 2), self.normal(3, 2.3)
        self.check("normal", self.normal(3, 2), wrongs, mean=tensor([3, 3]), deviation=tensor([2]))

    def test_rows(self):
        wrongs = self.normal(0.3, 1), self.normal(0, 0.7)
        self.check("rows", self.normal(0, 1), wrongs, self.normal(0, 1))

    def test_categorical(self):
        right = self.random.choices(range(3), [0.25, 0, 0.75], k=2000)
        wrongs = [tensor([1, *right]), tensor([3, *right]), tensor([0, 2] * 1000)]
        self.check("categorical", tensor(right), wrongs, probabilities=tensor([0.25, 0, 0.75]))

    def test_permutation(self):
        self.check("permutation", tensor([2, 0, 1]), [tensor([0, 1, 2]), tensor([2, 0, 0])])


if __name__ == "__main__":
    unittest.main()
