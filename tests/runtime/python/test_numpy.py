"""What must hold with every NumPy from 1.21 on. tools/test_jetpack.sh runs it with that one."""

import gc

import numpy
from fake_rig import STEPS, Case, X, probe


class NumPy(Case):
    def test_arrays_go_in_and_come_out(self):
        read_only = X.copy()
        read_only.flags.writeable = False
        for x in X, read_only, numpy.asfortranarray(X), X[::-1], numpy.broadcast_to(X[0], X.shape):
            y = numpy.asarray(self.y(x))
            gc.collect()
            self.assertEqual((y.dtype, y.tolist()), (x.dtype, (x + 1).tolist()))
            y[...] = 0
        self.assert_holds(self.tally, 5 * STEPS)

    def test_every_type_and_an_empty_shape(self):
        for dtype in "bool", "uint8", "int64", "float16", "complex128":
            for want in numpy.ones((), dtype), numpy.ones((2, 0), dtype), numpy.eye(2, dtype=dtype):
                got = numpy.asarray(probe.from_bytes(want.tobytes(), dtype, want.shape))
                self.assertEqual(
                    (got.dtype, got.shape, got.tolist()), (want.dtype, want.shape, want.tolist())
                )
            with self.assertRaisesRegex(TypeError, f"has type {dtype}"):
                self.y(X.astype(dtype))

    def test_what_cannot_be_read_or_written_is_refused(self):
        self.assertRaisesRegex(BufferError, ">f4", self.y, X.astype(">f4"))
        fields = numpy.zeros(X.shape, [("x", "f4"), ("flag", "u1")])
        self.assertRaisesRegex(BufferError, "strides", self.y, fields["x"])
        self.tally.flags.writeable = False
        self.assertRaisesRegex(ValueError, "tally", self.y, X)
