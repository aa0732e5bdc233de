"""--tuning: the runner's choices of kernels, built into a project."""

import re
import struct

from harness import WrapperCase, main, wrapper


class Tuning(WrapperCase):
    def setUp(self):
        super().setUp()
        self.write(wrapper("aliases"))
        self.steps()
        start = (self.project / "models/net/net.weights").read_bytes()
        self.header = f"aoti-package tuning 1 {struct.unpack_from('<Q', start, 16)[0]:016x}"

    def rows(self, *texts):
        self.folder(".", {f"{i}.txt": text.encode() for i, text in enumerate(texts)})
        self.steps(*(f"--tuning={i}.txt" for i in range(len(texts))))
        tables = (self.project / "models/net/program.c").read_text()
        self.assertIn(".tuning_count", tables)
        return re.findall(r'{"(.*)", "(.*)"}', tables.split("tuning[]")[1].split("};")[0])

    def test_files_as_editors_save_and_join_them(self):
        first = f"\ufeff{self.header}\r\n# mine\r\n\r\n  sm_90 b = add/2 \r\nsm_90 a=1 = add"
        second = f'{self.header}\nsm_87 "a" = add\n\ufeff{self.header}\nsm_90 b = scale\n'
        self.assertEqual(
            self.rows(first, second),
            [(r"sm_87 \"a\"", "add"), ("sm_90 a=1", "add"), ("sm_90 b", "scale")],
        )

    def test_a_stale_or_wrong_file_is_refused(self):
        for text, cause in [
            ("aoti-package tuning 1 0000000000000001\n", "another model"),
            (self.header.replace(" 1 ", " 2 "), "version 1"),
            (f"{self.header}\nw = gone\n", ":2:1: error: 'net' has no kernel 'gone'"),
            (f"{self.header}\nw = add/x\n", "no kernel 'add/x'"),
            (f"{self.header}\nw add\n", "expected WORK = VARIANT"),
            ("w = add\n", "no tuning file"),
            (self.header.encode("utf-16").decode("latin-1"), "no UTF-8 text"),
            ("", "it is empty"),
        ]:
            (self.root / "t").write_text(text)
            self.assertIn(cause, self.tool("net", "-o", "out", "--tuning", "t", status=1))
        self.assertIn("cannot read it", self.tool("net", "-o", "out", "--tuning", "no", status=1))


if __name__ == "__main__":
    main()
