"""Operators that PyTorch leaves to its proxy executor, whose arguments are partly in JSON."""

import json
import re
import unittest

from harness import WrapperCase, wrapper

ADD = "call_add(x, bias, buf0, 64L, kernels);"
SHIM = """AtenTensorHandle v; AtenTensorHandle i;
    aoti_torch_cuda_topk(x, 5L, -1L, 0, 1, &v, &i); aoti_torch_copy_(buf0, x, 0);"""
PROXY = """AtenTensorHandle v = nullptr; AtenTensorHandle i = nullptr;
    aoti_torch_proxy_executor_call_function(proxy_executor, 0, 2,
        std::array<int64_t, 2>{5L, -1}.data(), 3, std::array<AtenTensorHandle, 3>{x, v, i}.data());
    aoti_torch_copy_(buf0, x, 0);"""
TENSOR = {"as_tensor": {"name": "t"}}
ARGUMENTS = {
    "self": TENSOR,
    "k": {"as_sym_int": {"as_name": "s0"}},
    "dim": {"as_int": -1},
    "largest": {"as_bool": False},
    "sorted": {"as_bool": True},
}


class Proxy(WrapperCase):
    def write_call(self, statements, target="aten::topk", outputs=(TENSOR, TENSOR), **changes):
        inputs = [{"name": name, "arg": arg} for name, arg in (ARGUMENTS | changes).items()]
        node = {"target": target, "inputs": inputs, "outputs": outputs}
        text = self.changed(wrapper("reuse"), ADD, statements)
        self.write(text, files={"w.wrapper.json": json.dumps({"nodes": [{"node": node}]})})

    def test_it_is_lowered_as_its_shim_is(self):
        codes = []
        for statements in (SHIM, PROXY):
            self.write_call(statements)
            codes.append(re.sub(r" *//.*", "", self.steps()))
        self.assertIn("aotp_sort(", codes[0])
        self.assertEqual(codes[1], codes[0])

    def test_refusals(self):
        for changes, cause in [
            ({"target": "aten::frobnicate"}, "'aten::frobnicate' .* no built-in kernel"),
            ({"dim": {"as_int": 0}}, "not those in the wrapper's JSON"),
            ({"outputs": [TENSOR]}, "not those in the wrapper's JSON"),
            ({"outputs": [TENSOR] * 3}, "not those in the wrapper's JSON"),
            ({"outputs": [{"as_int": 3}]}, "unsupported result"),
            ({"sorted": {"as_graph": {}}}, r"unsupported argument \(as_graph\)"),
            ({"stable": {"as_bool": True}}, "unsupported argument 'stable'"),
        ]:
            with self.subTest(changes):
                self.write_call(PROXY, **changes)
                self.assertRegex(self.refusal(), cause)

    def test_the_least_integer(self):
        self.write_call("int64_t least = -9223372036854775808L; assert_alignment(x, -(least / 2));")
        self.assertIn("found 4611686018427387904", self.refusal())


if __name__ == "__main__":
    unittest.main()
