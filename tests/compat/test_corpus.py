"""Real packages keep the identities that a release gave them, so its weights files still fit."""

import functools
import json
import unittest

from harness import CORPUS, main
from release import RELEASES, identities


class Corpus(unittest.TestCase):
    def test_identities_are_the_same(self):
        today = functools.cache(identities)
        for release in RELEASES:
            for case, libraries in json.loads(
                (release / "written/corpus.json").read_text()
            ).items():
                with self.subTest(f"{case} of {release.name}"):
                    found = today(CORPUS / case / "model.pt2")
                    self.assertEqual(set(found), set(libraries))
                    for name, released in libraries.items():
                        self.assertEqual(found[name][: len(released)], released)


main(needs_corpus=True)
