"""Each comparison takes every right answer, and none of the wrong ones that resemble them."""

import math
import unittest

import torch
from comparing import DRAWS, faults
from results import Call
from torch.nn.functional import dropout


def passes(got, want, name="any"):
    return not faults(name, [Call(len(want), 1e-4)], [list(got)], list(want))


def draws_pass(got, want):
    answers = torch.stack([want() for _ in range(DRAWS)])
    return not faults("any", [Call(1, 1e-4, True)], [[got()] for _ in range(DRAWS)], [answers])


class Comparing(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_one_element_among_many_or_beside_a_huge_one(self):
        want = torch.cat([torch.randn(10000), torch.tensor([1e9])])
        self.assertTrue(passes([want * (1 + 1e-6)], [want]))
        self.assertFalse(
            passes([want.index_add(0, torch.tensor([7]), torch.tensor([0.01]))], [want])
        )

    def test_tiny_values_count(self):
        want = torch.rand(9) * 1e-8
        self.assertFalse(passes([want * 0], [want]))

    def test_what_is_not_finite_must_match(self):
        values = [torch.tensor([1, value]) for value in (math.nan, math.inf, -math.inf, 0.0)]
        for got in values:
            for want in values:
                self.assertEqual(passes([got], [want]), got is want)

    def test_integers_types_shapes_and_counts(self):
        want = torch.tensor([2**60, 1])
        self.assertTrue(passes([want], [want]))
        for got in ([want + torch.tensor([1, 0])], [want.double()], [want[None]], [want, want]):
            self.assertFalse(passes(got, [want]))

    def test_eigenvectors_may_change_sign_but_not_place(self):
        a = torch.randn(2, 4, 4)
        values, vectors = want = torch.linalg.eigh(a + a.mT)
        self.assertTrue(
            passes([values, vectors * torch.tensor([1, -1, -1, 1])], want, "linalg.eigh")
        )
        for wrong in (vectors.flip(-1), vectors.mT, vectors * 1.01):
            self.assertFalse(passes([values, wrong], want, "linalg.eigh"))

    def test_singular_vectors_change_sign_in_pairs(self):
        u, s, vh = want = torch.linalg.svd(torch.randn(5, 3))
        self.assertTrue(passes([-u, s, -vh], want, "linalg.svd"))
        self.assertFalse(passes([-u, s, vh], want, "linalg.svd"))
        self.assertFalse(passes([u * torch.tensor([1, 1, 1, 1, 0]), s, vh], want, "linalg.svd"))

    def test_only_the_form_of_an_empty_tensor_counts(self):
        self.assertTrue(passes([torch.full((3,), math.nan)], [torch.ones(3)], "empty"))
        self.assertFalse(passes([torch.ones(4)], [torch.ones(3)], "empty"))

    def test_random_numbers(self):
        def normal():
            return torch.randn(100)

        fixed = normal()
        self.assertTrue(draws_pass(normal, normal))
        self.assertFalse(draws_pass(lambda: fixed, normal))
        self.assertFalse(draws_pass(lambda: normal() + 0.1, normal))
        self.assertFalse(draws_pass(lambda: normal() * 1.15, normal))
        self.assertFalse(draws_pass(lambda: torch.randn(1).repeat(100), normal))

    def test_dropout_has_its_rate_and_scale(self):
        x = torch.randn(100)
        self.assertTrue(
            draws_pass(lambda: x * (torch.rand(100) > 0.3) / 0.7, lambda: dropout(x, 0.3))
        )
        self.assertFalse(draws_pass(lambda: dropout(x, 0.3) * 1.01, lambda: dropout(x, 0.3)))
        self.assertFalse(draws_pass(lambda: dropout(x, 0.4) * 6 / 7, lambda: dropout(x, 0.3)))

    def test_a_permutation_repeats_nothing(self):
        self.assertTrue(draws_pass(lambda: torch.rand(9).argsort(), lambda: torch.randperm(9)))
        self.assertFalse(draws_pass(lambda: torch.randint(9, (9,)), lambda: torch.randperm(9)))


if __name__ == "__main__":
    unittest.main()
