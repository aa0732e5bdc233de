"""A wrapper means what it means to a C++ compiler, or is refused with its line."""

import json
import re

from harness import WrapperCase, main, needs, wrapper

# Each is a size, of a wrapper in which s1 is 12.
EXACT = """
static_cast<int64_t>(std::ceil(0.1f * 320))
static_cast<int64_t>(std::ceil(0.1 * 330))
static_cast<int64_t>(static_cast<float>(16777217L)) - 16777200L
static_cast<int64_t>(16777216.0f + 1) - 16777200L
static_cast<int64_t>(std::sqrt(2.0f) * 1e8) % 64
static_cast<int64_t>(std::sqrt(2) * 1e8) % 64
static_cast<int64_t>((true ? 16777217 : 1.0f)) - 16777200L
static_cast<uint32_t>(1) - 2 > 0 ? 32L : 64L
1u - 2 > 0 ? 32L : 64L
static_cast<uint32_t>(1) - 2L > 0 ? 32L : 64L
static_cast<uint8_t>(200) + static_cast<uint8_t>(100)
(0xFFFFFFFF + 9) / 2
(4294967295 + 9) % 100
~0u >> 28
-7 / 2 + 20
-7 % 4 + 20
010 + 0x10
(0 && 1 / 0) + 5
(1 || 1 / 0) + 5
true + true + 3
""".strip().splitlines()
REFUSED = """
2147483647 + 1
static_cast<uint64_t>(1) - 2 > 0 ? 32L : 64L
-1 < 1u ? 32L : 64L
static_cast<int8_t>(300)
1 << 32
static_cast<int64_t>(1e30)
static_cast<int64_t>(0.1L * 320)
""".strip().splitlines()
SIZE = "const int64_t m[] = {static_cast<int64_t>(std::trunc(0.5*static_cast<double>(s0))), };"


class AsCxx(WrapperCase):
    def with_size(self, size):
        return self.changed(wrapper("dynamic"), SIZE, f"const int64_t m[] = {{{size}, }};")

    def size_of(self, text):
        self.write(text)
        return json.loads(self.tool("inspect", "net", "--json"))["models"][0]["outputs"][0]["shape"]

    @needs("c++")
    def test_arithmetic(self):
        prints = "".join(f'std::printf("%ld ", static_cast<long>({size}));' for size in EXACT)
        source = "#include <cmath>\n#include <cstdint>\n#include <cstdio>\n"
        (self.root / "sizes.cpp").write_text(f"{source}int main() {{ {prints} }}")
        self.run_ok("c++", "-w", "-ffp-contract=off", "sizes.cpp", "-o", "sizes")
        for size, want in zip(EXACT, self.run_ok("./sizes").split(), strict=True):
            with self.subTest(size):
                self.assertEqual(self.size_of(self.with_size(size)), [int(want)])

    def test_what_overflows_or_changes_sign_is_refused(self):
        for size in REFUSED:
            with self.subTest(size):
                self.write(self.with_size(size))
                self.assertIn("wrapper.cpp:39:", self.refusal())

    def test_conditionals(self):
        text = self.with_size("32L")
        live = re.search(r"void AOTInductorModel::run_impl.*?\n}\n", text, re.S)[0]
        dead = live.replace("{32L, }", "{64L, }")
        for both in [
            f"{live}#if 0\n{dead}don't\n#endif\n",
            f"#if 0\n{dead}#if 1\n{dead}#endif\n#else\n{live}#endif\n",
            f"# if 1 // on\n{live}#elif A\n{dead}#else\n{dead}#endif\n",
            f"{live}// old: \\\n{dead.replace(chr(10), ' ')}\n",
        ]:
            self.assertEqual(self.size_of(text.replace(live, both)), [32])
        for both, cause in {
            f"#ifdef A\n{live}#endif\n": "does not settle",
            live + dead: "more than once",
            f"#define s1 s0\n{live}": "the macro 's1'",
            f"#error no\n{live}": "#error",
            live.replace("{32L, }", "{3\\\n2L, }"): "line splice",
        }.items():
            self.write(text.replace(live, both))
            self.assertRegex(self.refusal(), rf"wrapper.cpp:\d+.*{cause}")

    def test_a_change_through_a_reference_is_refused(self):
        self.write(self.changed(wrapper("dynamic"), SIZE, "int64_t& a = s1; a = 4;" + SIZE))
        self.assertIn("static or has a reference", self.refusal())


main()
