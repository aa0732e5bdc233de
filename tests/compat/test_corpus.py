"""Real packages keep the identities that the release gave them, so its weights files still fit."""

import json
import unittest

from harness import CORPUS, main
from release import RELEASE, identities


class Corpus(unittest.TestCase):
    def test_identities_are_the_same(self):
        for case, released in json.loads((RELEASE / "written/corpus.json").read_text()).items():
            with self.subTest(case):
                self.assertEqual(identities(CORPUS / case / "model.pt2"), released)


main(needs_corpus=True)
