"""Runs the PTX of a float32 epilogue of additions, one chunk at a time. Its product is not run."""

import operator
import re

LANES, WORD = 4, 4
SPAN = 1 << 32  # Of addresses, for each tensor.
OPERATIONS = {
    "mov": lambda a: a,
    "cvt": lambda a: a,
    "abs": abs,
    "neg": operator.neg,
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "shr": operator.rshift,
    "mul.lo": operator.mul,
    "mul.hi": lambda a, b: a * b >> 32,
    "mad.lo": lambda a, b, c: a * b + c,
    "mad.wide": lambda a, b, c: a * b + c,
    "setp.lt": operator.lt,
    "setp.le": operator.le,
    "selp": lambda a, b, first: a if first else b,
}
INSTRUCTION = re.compile(r"\s*(?:@(\S+) )?(\w\S*) (\{.*?\}|\S+), (.*);")


def operands(text):
    return text.strip("{}").split(", ")


class Machine:
    """Each of the `arguments` is a number, or a tensor as a dict of its elements by index."""

    def __init__(self, ptx, arguments):
        matches = (INSTRUCTION.fullmatch(line) for line in ptx.splitlines() if "%aotp_" in line)
        # The kernel's own registers come in by moves, for which `run` stands.
        self.code = [m.groups() for m in matches if m and not re.match("%aotp_(place|chunk)", m[3])]
        self.arguments = arguments
        self.registers = {}

    def value(self, operand):
        """A register that nothing has set is a KeyError. ptxas would let it pass."""
        if operand == "0f00000000":
            return 0
        return self.registers[operand] if operand.startswith("%") else int(operand, 0)

    def elements(self, place):
        base, _, offset = place.strip("[]").partition("+")
        tensor, start = divmod(self.value(base) + int(offset or 0), SPAN)
        return self.arguments[tensor], start // WORD

    def step(self, name, first, others):
        if name.startswith("ld.param"):
            i = int(re.search(r"\d+", others)[0])
            is_tensor = isinstance(self.arguments[i], dict)
            self.registers[first] = i * SPAN if is_tensor else self.arguments[i]
        elif name.startswith("ld.global"):
            tensor, start = self.elements(others)
            for i, register in enumerate(operands(first), start):
                self.registers[register] = tensor[i]
        elif name.startswith("st.global"):
            tensor, start = self.elements(first)
            tensor.update(enumerate(map(self.value, operands(others)), start))
        else:
            operation = OPERATIONS[re.sub(r"\.([bfsu]\d+|pred)", "", name)]
            self.registers[first] = operation(*map(self.value, operands(others)))

    def run(self, row, column, chunk):
        self.registers = {f"%aotp_place{i}": at for i, at in enumerate((0, row, column))}
        self.registers |= {f"%aotp_chunk{i}": value for i, value in enumerate(chunk)}
        for guard, *instruction in self.code:
            if not guard or self.value(guard):
                self.step(*instruction)
