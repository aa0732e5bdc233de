"""inspect's prediction of GPU memory. test_manual.py holds it against a project's."""

from harness import CommandCase, c_package, main, torch_package, wrapper


class Budget(CommandCase):
    def budget(self, files, *args):
        return self.inspect(self.zip("net.pt2", files), *args)[0]["gpu_bytes"]

    def test_the_parts(self):
        self.assertEqual(
            self.budget(torch_package(wrapper("at_load"))),
            {
                "weights": 512,
                "state": 0,
                "workspace": 0,
                "staging": 512,
                "total": 1024,
                "loading": 256,
                "peak": 1024,
            },
        )
        self.assertRegex(
            self.command("inspect", "net.pt2").stdout, r"GPU memory\n +weights +512 bytes"
        )
        self.assertEqual(self.budget(c_package())["total"], 512 + 2 * 256)

    def test_a_size_with_no_bound_leaves_no_total(self):
        text = wrapper("dynamic")
        bounded = text.replace("if (size[1] < 2)", "if (size[1] > 9) throw 0; if (size[1] < 2)")
        self.assertIsNotNone(self.budget(torch_package(bounded))["total"])
        self.assertEqual(
            [key for key, value in self.budget(torch_package(text)).items() if value is None],
            ["workspace", "staging", "total", "peak"],
        )


if __name__ == "__main__":
    main()
