"""Results, their memory, and the order of other libraries' work, on the fake driver."""

import math
import struct

import numpy
from fake_rig import STEPS, Case, X, probe
from peer import Array, Imported, cuda, table_array


class Results(Case):
    def test_a_result_outlives_later_calls_and_the_model(self):
        first, view = self.y(X), Imported(self.y(X + 100))
        for i in range(5):
            self.y(X - i)
        self.model = None
        self.assert_holds(first, X + 1)
        del first
        self.assert_holds(view.view, X + 101)
        self.assertEqual(cuda.fake_device_bytes(), 256)
        view.end()

    def test_the_pool_keeps_only_so_much(self):
        kept = [self.model(X, self.tally) for _ in range(700)]
        self.assertGreater(cuda.fake_device_bytes(), 1400 * 256)
        kept.clear()
        self.assertLess(cuda.fake_device_bytes(), 1030 * 256)

    def test_capsules_of_both_kinds(self):
        y = self.y(X)
        self.assertEqual((y.shape, y.strides, y.dtype), ((2, 3, 4), (12, 4, 1), "float32"))
        for terms, name in [
            ({}, b"dltensor"),
            ({"max_version": (0, 8), "stream": 1}, b"dltensor"),
            ({"max_version": (1, 0), "dl_device": (2, 0), "copy": False}, b"dltensor_versioned"),
        ]:
            y.__dlpack__(**terms)  # Nobody takes this one.
            imported = Imported(y, **terms)
            tensor = imported.managed.tensor
            self.assertEqual((imported.name, tensor.device[:]), (name, [2, 0]))
            self.assertEqual((tensor.code, tensor.bits, tensor.strides[:3]), (2, 32, [12, 4, 1]))
            self.assert_holds(imported.view, X + 1)
            imported.end()

    def test_copies_are_made_only_where_allowed(self):
        y = self.y(X)
        copy = Imported(y, max_version=(1, 0), copy=True)
        self.assertEqual((copy.managed.flags, copy.view.tolist()), (2, y.tolist()))
        copy.view[...] = 0
        copy.end()
        self.assert_holds(numpy.from_dlpack(y, device="cpu"), X + 1)
        for terms in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}):
            with self.assertRaisesRegex(BufferError, "cannot be given on"):
                y.__dlpack__(**terms)
        with self.assertRaisesRegex(ValueError, "without a copy"):
            numpy.asarray(y, copy=False)

    def test_on_the_host(self):
        host = self.y(X).to_host()
        self.assertEqual((host.device, host.__dlpack_device__()), (None, (1, 0)))
        self.assertEqual(host.tobytes(), (X + 1).tobytes())
        self.assertTrue(numpy.shares_memory(numpy.asarray(host), numpy.from_dlpack(host)))
        self.assertFalse(numpy.shares_memory(numpy.array(host), numpy.asarray(host)))
        self.assert_holds(self.y(host), X + 2)

    def test_every_type_that_numpy_has(self):
        sized = (f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))
        for dtype in (*sized, "bool", "float16", "float32", "float64", "complex64", "complex128"):
            for array in (STEPS - 2, STEPS[:, :0], STEPS[1, 1]):
                want = array.astype(dtype) * (1 + 2j if "complex" in dtype else True)
                tensor = probe.from_bytes(want.astype(dtype).tobytes(), dtype, want.shape)
                self.assert_holds(tensor, want)
                numpy.testing.assert_array_equal(tensor, numpy.asarray(want, dtype), strict=True)

    def test_types_that_numpy_lacks_widen(self):
        for dtype, data, want in [
            ("bfloat16", struct.pack("<3H", 0x3F80, 0xC049, 0x7F80), [1, -3.140625, math.inf]),
            ("float8_e5m2", b"\x3c\xfb\x01", [1, -57344, 2**-16]),
            ("float8_e4m3fn", b"\x38\xfe\x01", [1, -448, 2**-9]),
        ]:
            tensor = probe.from_bytes(data, dtype, [3])
            self.assertEqual((tensor.tolist(), numpy.asarray(tensor).tolist()), (want, want))
        self.assertTrue(math.isnan(probe.from_bytes(b"\x7f", "float8_e4m3fn", ()).tolist()))

    def test_from_bytes_checks_what_it_is_given(self):
        for dtype, shape, message in [
            ("float", [1], "'float' is not a type"),
            ("int8", [3], "takes 3 bytes, not 4"),
            ("int8", [-2, -2], "not a shape"),
            ("int8", [2**62, 2**62], "not a shape"),
            ("int32", [1] * 9, "not a shape"),
        ]:
            with self.assertRaisesRegex(ValueError, message):
                probe.from_bytes(b"1234", dtype, shape)


class Order(Case):
    """The peer's copies stay queued until something waits for them."""

    def setUp(self):
        super().setUp()
        self.late = self.peer.upload(X + 50)
        self.tally = Array(self.peer, self.peer.upload(STEPS), order=lambda stream: None)

    def written_late(self):
        y = self.y(X)
        first = Imported(y, stream=self.peer.stream)
        self.peer.queue_copy(first.view, self.late)
        first.end()
        self.assert_holds(first.view, X + 1)
        return y

    def test_an_input_s_library_is_told_the_stream(self):
        x = self.peer.upload(X)
        self.peer.queue_copy(x, self.late)
        self.assert_holds(self.y(Array(self.peer, x)), X + 51)

    def test_a_call_runs_on_the_stream_of_an_exchange_table(self):
        x = self.peer.upload(X)
        self.peer.queue_copy(x, self.late)
        self.assert_holds(self.y(table_array(self.peer)(self.peer, x)), X + 51)

    def test_other_inputs_are_told_that_stream(self):
        tally = table_array(self.peer)(self.peer, self.tally.view)
        self.model(Array(self.peer, self.late), tally)
        self.assertEqual(self.peer.streams_told, [self.peer.stream])

    def test_a_result_is_ready_on_return(self):
        view = Imported(self.y(X), stream=-1)
        self.assert_holds(view.view, X + 1)
        view.end()

    def test_a_written_result_passed_back(self):
        self.assert_holds(self.y(self.written_late()), X + 51)

    def test_a_second_view_passed_back(self):
        second = Imported(self.written_late(), stream=-1)
        self.assert_holds(second.view, X + 1)
        unaware = Array(self.peer, second.view[::-1], order=lambda stream: None)
        self.assert_holds(self.y(unaware), X[::-1] + 51)
        second.end()

    def test_a_written_result_copied_to_the_host(self):
        self.assert_holds(self.written_late().to_host(), X + 50)

    def test_a_written_result_exported_again(self):
        second = Imported(self.written_late(), stream=1)
        self.assert_holds(second.view, X + 50)
        second.end()

    def test_a_dropped_result_that_is_still_read(self):
        x, seen = Array(self.peer, self.late, order=lambda stream: None), self.peer.upload(0 * X)
        dropped = Imported(self.y(X), stream=self.peer.stream)
        self.peer.queue_copy(seen, dropped.view)
        dropped.end()
        again = Imported(self.y(x))
        self.assertEqual(again.view.ctypes.data, dropped.view.ctypes.data)
        self.peer.finish()
        self.assert_holds(seen, X + 1)
        again.end()
