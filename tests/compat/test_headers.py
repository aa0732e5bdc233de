"""The released headers against today's."""

import os
import re
import shutil
from itertools import permutations, product

from harness import ROOT, STRICT, CommandCase, configure, main, make, package, run
from release import RELEASE, RELEASES

HEADERS = ("runtime/aotp.h", "runtime/program.h", "runtime/api.h")
# The runtime makes these, or reads them from tables that are built with it.
MAY_GROW = {"aotp_module_info", "aotp_kernel_info", "aotp_weight_info", "aotp_program"}
MAY_GROW |= {"aotp_shapes", "aotp_device"}


def code(path):
    return re.sub(r"//.*|\\\n", "", path.read_text())


def types_block(path):
    return re.search(r"(?s)#ifndef AOTP_TYPES_1\n.*?\n#endif\n", path.read_text())[0]


def structs(text):
    pattern = r"(?m)^(?:typedef struct|struct (\w+)) \{([^}]*)\} ?(\w*);"
    for tag, body, name in re.findall(pattern, text):
        body = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", body)
        yield tag or name, re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)


def facts(text):
    """An expression for each number that the header fixes."""
    for name, fields in structs(text):
        if name not in MAY_GROW:
            yield f"sizeof({name})"
        for field in fields:
            yield f"offsetof({name}, {field})"
            yield f"sizeof((({name} *)0)->{field})"
    for body in re.findall(r"enum \{([^}]*)\}", text):
        yield from (name for name in re.findall(r"AOTP_\w+", body) if name != "AOTP_ATTACH_COUNT")


def prototypes(text):
    return {
        found[1]: found[0]
        for found in re.finditer(r"(?m)^(?!typedef)\w[\w *]*?(\w+)\([^;{]*;", text)
    }


def macros(text):
    return {" ".join(line.split()) for line in re.findall(r"(?m)^#define .*", text)}


class Headers(CommandCase):
    def released(self, release):
        return "".join(code(release / "include" / header) for header in HEADERS)

    def compile(self, source, *flags):
        (self.root / "probe.c").write_text(source)
        self.run_ok(os.environ["CC"], *STRICT.split(), "-Wno-shadow", "probe.c", *flags)

    def assert_prints_as_released(self, release, functions, statements):
        source = f'#include "runtime/api.h"\n#include <stdio.h>\n{functions}'
        source += f"int main(void) {{\n{statements}}}\n"
        answers = []
        for folder in release / "include", ROOT:
            self.compile(source, f"-I{folder}", "-o", "probe")
            answers.append(self.run_ok("./probe").splitlines())
        self.assertTrue(answers[0])
        self.assertEqual(*answers)

    def test_the_first_block_of_types_is_frozen(self):
        project = package(RELEASE / "package", self.root / "project", "network")
        for path in ROOT / "runtime/aotp.h", project / "include/network.h":
            self.assertEqual(types_block(path), types_block(RELEASE / "include/network.h"))

    def test_fields_and_constants_keep_their_places_and_values(self):
        for release in RELEASES:
            asked = list(facts(self.released(release)))
            self.assertIn("offsetof(aotp_program, run)", asked)
            lines = "".join(f'  printf("{fact} = %zu\\n", (size_t){fact});\n' for fact in asked)
            self.assert_prints_as_released(release, "", lines)

    def test_macros_stay(self):
        today = macros("".join(code(ROOT / header) for header in HEADERS))
        self.assertEqual(macros(self.released(RELEASES[-1])) - today, set())
        changed = macros(self.released(RELEASE)) - today
        self.assertEqual(changed, {"#define AOTP_VALUE(type, value) AOTP_ARG(type, value, 0)"})

    def test_a_value_passes_the_same_bytes(self):
        """AOTP_VALUE has gained flags, by which a launch tells a float from an integer."""
        types = ["bool", "int8_t", "uint16_t", "int", "int64_t", "aotp_ptr", "float", "double"]
        lines = [f"show(AOTP_VALUE({name}, 2.5));" for name in types]
        lines += ["show(AOTP_VALUE(const float, 1 + 2));", "show(AOTP_VALUE(void *, NULL));"]
        self.assert_prints_as_released(
            RELEASE,
            "static void show(aotp_arg arg) {\n"
            "  for (size_t i = 0; i < arg.bytes; i++)\n"
            '    printf("%02x", ((const unsigned char *)arg.value)[i]);\n'
            '  puts(arg.flags & (AOTP_ARG_READ | AOTP_ARG_WRITE | AOTP_ARG_POINTER) ? "*" : "");\n'
            "}\n",
            "\n".join(lines),
        )

    def test_functions_keep_their_types_and_are_defined(self):
        """A C package names each function, and then declares it again as it was released."""
        declared = [prototypes(self.released(r) + code(r / "include/network.h")) for r in RELEASES]
        released = {name for functions in declared for name in functions}
        self.assertLessEqual({"aotp_scratch", "aotp_read_size", "network_seed"}, released)
        source = shutil.copytree(RELEASE / "package", self.root / "package")
        (source / "all.c").write_text(
            '#include "network.h"\n#include "runtime/api.h"\nvoid (*const every[])(void) = {\n'
            + "".join(f"  (void (*)(void)){name},\n" for name in sorted(released))
            + "};\n"
            + "\n".join(declared[0].values())
            # Outside braces, a later function's name would say that the package has its own.
            + "\nvoid later(void) {\n"
            + "\n".join(text for functions in declared[1:] for text in functions.values())
            + "}\n"
        )
        self.build(source, "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,-z,defs")

    def build(self, source, *options):
        project = package(source, self.root / "project", "network")
        configure(project, self.root / "build", "-DCMAKE_C_FLAGS=-O0", *options)
        make(self.root / "build")

    def test_a_released_header_and_a_new_one_mix_in_either_order(self):
        project = package(RELEASE / "package", self.root / "project", "renamed")
        later = re.sub(r"(?s)#ifndef AOTP_TYPES_1\n.*?\n#endif\n", "", code(ROOT / HEADERS[0]))
        uses = [f"(void){fact};" for fact in facts(later)]
        uses += ["(void)network_run;", "(void)renamed_run;"]
        orders = permutations(["network", "renamed"])
        for release, (first, second) in product(RELEASES, orders):
            source = f'#include "{first}.h"\n#include "{second}.h"\n'
            source += f"int main(void) {{ {' '.join(uses)} }}\n"
            folders = f"-I{release}/include", f"-I{project}/include"
            self.compile(source, "-fsyntax-only", *folders)
            run("c++", *STRICT.split(), "-fsyntax-only", *folders, "-xc++", self.root / "probe.c")

    def test_a_package_may_have_its_own_function_of_any_later_name(self):
        project = package(RELEASE / "package", self.root / "project", "network")
        later = set(prototypes(code(project / "include/network.h")))
        later -= set(prototypes(code(RELEASE / "include/network.h"))) | {"network_method"}
        source = shutil.copytree(RELEASE / "package", self.root / "package")
        own = "".join(f"char {name}(char c) {{ return c; }}\n" for name in {*later, "network_tune"})
        for include in "", '#include "network.h"\n':
            (source / "own.c").write_text(include + own)
            self.build(source)


main()
