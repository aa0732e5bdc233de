"""Calls, layouts, errors and threads, on the fake driver."""

import ctypes
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
from fake_rig import (
    ILLEGAL_ADDRESS,
    OUT_OF_MEMORY,
    STEPS,
    UNKNOWN,
    Case,
    X,
    calls,
    fail,
    play,
    probe,
)
from peer import Array, LegacyArray, cuda, table_array


def views(array, place=lambda array, offset=0: array.copy()):
    """The same values in other layouts."""
    for order in itertools.permutations(range(array.ndim)):
        yield place(array.transpose(order)).transpose(numpy.argsort(order))
    yield place(numpy.stack([array, -array], -1))[..., 0]
    yield place(array[::-1, ..., ::-1])[::-1, ..., ::-1]
    yield place(array, array.itemsize)
    yield place(array, 1)


class Calls(Case):
    def test_the_model_describes_itself(self):
        x, tally = self.model.inputs
        self.assertEqual(x, ("x", "float32", (2, 3, 4), (2, 3, 4), (2, 3, 4), False))
        self.assertEqual((tally.name, tally.dtype, tally.written), ("tally", "int16", True))
        self.assertEqual([info.shape for info in self.model.outputs], [(2, 3, 4), ()])
        self.assertEqual((self.model.device, self.model.architectures), (0, "80 90"))

    def test_each_model_has_its_state_until_reset(self):
        counts = [m(X, self.tally)[1].tolist() for m in (self.model, self.model, probe.Model())]
        self.model.reset()
        self.assertEqual([*counts, self.model(X, self.tally)[1].tolist()], [1, 2, 1, 1])

    def test_a_seed_is_any_unsigned_integer(self):
        for seed in 0, 2**64 - 1, numpy.int32(7):
            self.assertIsNone(self.model.seed(seed))
        for seed, error in (-1, OverflowError), (2**64, OverflowError), (1.5, TypeError):
            self.assertRaises(error, self.model.seed, seed)

    def test_host_inputs_in_any_layout(self):
        for x in views(X):
            for tally in views(STEPS):
                self.assert_holds(self.model(x, tally)[0], X + 1)
                self.assert_holds(tally, 2 * STEPS)
        broadcast = numpy.broadcast_to(X[:1, :, :1], X.shape)
        self.assert_holds(self.y(broadcast), broadcast + 1)

    def test_gpu_inputs_in_any_layout(self):
        upload = self.peer.upload
        for x in views(X, upload):
            for tally in views(STEPS, upload):
                y, _ = self.model(Array(self.peer, x), Array(self.peer, tally))
                self.assert_holds(y, X + 1)
                self.assert_holds(tally, 2 * STEPS)
        broadcast = numpy.broadcast_to(upload(X[:1, :, :1]), X.shape)
        self.assert_holds(self.y(Array(self.peer, broadcast)), broadcast + 1)

    def test_writing_back_leaves_gaps_alone(self):
        host = numpy.full((2, 3, 2), 7, "int16")
        device = self.peer.upload(host)
        self.model(X, host[..., 0])
        self.model(X, Array(self.peer, device[..., 0]))
        for both in (host, device):
            self.assert_holds(both, numpy.stack([7 + STEPS, 7 + 0 * STEPS], -1))

    def test_other_ways_to_give_strides(self):
        self.assert_holds(self.y(Array(self.peer, self.peer.upload(X), strides=None)), X + 1)
        as_cupy_does = Array(self.peer, self.peer.upload(X)[::-1], strides=[2**62 - 12, 4, 1])
        self.assert_holds(self.y(as_cupy_does), X[::-1] + 1)

    def test_a_warm_call_on_gpu_inputs_copies_and_allocates_nothing(self):
        inputs = [Array(self.peer, self.peer.upload(array)) for array in (X, STEPS)]
        self.model(*inputs)
        entries = ("cuMemAlloc_v2", "cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuCtxSynchronize")
        before = [calls(entry) for entry in entries]
        for _ in range(5):
            self.model(*inputs)
        self.assertEqual([calls(entry) for entry in entries], before)

    def test_a_library_from_before_versions(self):
        self.assert_holds(self.y(LegacyArray(self.peer, self.peer.upload(X))), X + 1)

    def test_the_exchange_table_serves_only_plain_tensors(self):
        fast, x = table_array(self.peer), self.peer.upload(X)
        self.assert_holds(self.y(fast(self.peer, x)), X + 1)
        self.assertEqual(self.peer.streams_told, [])
        self.y(fast(self.peer, x, requires_grad=True))
        self.y(type("Subclass", (fast,), {})(self.peer, x))
        self.assertEqual(self.peer.streams_told, [1, 1])

    def test_a_lazy_negation_is_not_read_as_its_storage(self):
        for kind in Array, table_array(self.peer):
            with self.assertRaisesRegex(BufferError, r"\(x\) has the negative bit.*resolve_neg"):
                self.y(kind(self.peer, self.peer.upload(X), is_neg=lambda: True))

    def test_another_gpu(self):
        y, _ = probe.Model(device=1)(X, self.tally)
        self.assertEqual((y.device, y.__dlpack_device__()), (1, (2, 1)))
        with self.assertRaisesRegex(ValueError, r"\(x\) is on GPU 1, and the model on GPU 0"):
            self.y(y)


class Errors(Case):
    def test_wrong_inputs_are_named(self):
        x, frozen = self.peer.upload(X), numpy.broadcast_to(STEPS, STEPS.shape)
        repeating = numpy.lib.stride_tricks.as_strided(STEPS.copy(), strides=(2, 2))
        on_gpu = Array(self.peer, x)
        inside_x = Array(self.peer, x.view("int16")[:, :, 0])
        for inputs, kind, message in [
            ((X,), TypeError, "probe takes 2 inputs, not 1"),
            (
                (X, [1]),
                TypeError,
                r"probe: input 1 \(tally\) is of <class 'list'>, which has no __dl",
            ),
            (
                (X.astype("d"), STEPS),
                TypeError,
                r"\(x\) has type float64, where it must be float32",
            ),
            ((X[0], STEPS), ValueError, r"probe: input 0 \(x\) has 2 dimensions"),
            ((X.reshape(*[1] * 9, 24), STEPS), ValueError, "has 10 dimensions"),
            ((X[:, :2], STEPS), ValueError, "probe: x has size 2 in dimension 1"),
            ((X, frozen), ValueError, "probe: the model writes tally, which is read-only"),
            ((X, repeating), ValueError, "writes tally, whose elements share memory"),
            ((on_gpu, inside_x), ValueError, "writes tally, which overlaps x"),
            ((Array(self.peer, x, device=(10, 0)), STEPS), ValueError, "DLPack type 10"),
            ((Array(self.peer, x, version=(2, 0)), STEPS), BufferError, "DLPack 2.0"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                self.model(*inputs)
        self.assertEqual(self.model(X, self.tally)[1].tolist(), 1)

    def test_an_input_s_own_error_is_passed_on_with_a_note(self):
        for method, kind in itertools.product(
            ("__dlpack__", "__dlpack_device__"), (KeyError, TypeError, KeyboardInterrupt)
        ):
            error = kind("theirs")

            def refuse(*_, error=error, **__):
                raise error

            broken = type("Broken", (Array,), {method: refuse})(self.peer, STEPS)
            with self.assertRaises(kind) as caught:
                self.model(Array(self.peer, self.peer.upload(X)), broken)
            self.assertIs(caught.exception, error)
            self.assertEqual(error.__notes__, ["probe: while reading input 1 (tally)"])

    def test_inputs_may_go_by_name(self):
        want = self.model(X, STEPS.copy())[0].tolist()
        self.assertEqual(self.model(tally=STEPS.copy(), x=X)[0].tolist(), want)
        self.assertEqual(self.model(X, tally=STEPS.copy())[0].tolist(), want)
        self.assertEqual(self.model(input1=STEPS.copy(), input0=X)[0].tolist(), want)
        self.assertEqual(self.model(input1=STEPS.copy(), x=X)[0].tolist(), want)
        for named, message in [
            ({"x": X}, r"input 1 \(tally\) is missing"),
            ({"input0": STEPS}, r"input 1 \(tally\) is missing"),
            ({"taly": STEPS}, r"input 1 \(tally\) is missing"),
            ({"tally": STEPS, "more": X}, "takes 2 inputs, not 3"),
        ]:
            with self.assertRaisesRegex(TypeError, message):
                self.model(X, **named)

    def test_what_is_no_capsule_is_refused(self):
        broken = type("Broken", (Array,), {"__dlpack__": lambda *_, **__: 5})(self.peer, X)
        with self.assertRaisesRegex(TypeError, r"\(x\) gave 5 from __dlpack__"):
            self.y(broken)

    def test_creating_says_why_it_failed(self):
        for options, status, message in [
            ({"device": 2}, "no_device", "probe: cuDeviceGet .* for device 2"),
            ({"weights": "/nowhere"}, "weights", "probe: cannot read /nowhere"),
        ]:
            with self.assertRaisesRegex(probe.Error, message) as caught:
                probe.Model(**options)
            self.assertEqual(caught.exception.status, status)
        with self.assertRaisesRegex(ValueError, "`name` must be one of"):
            probe.Model(name="another")

    def test_any_driver_call_may_fail(self):
        self.model, x = None, Array(self.peer, self.peer.upload(X.T).T, order=lambda stream: None)
        for result, kind in ((OUT_OF_MEMORY, MemoryError), (UNKNOWN, probe.Error)):
            for nth in itertools.count(1):
                before = cuda.fake_calls(None)
                fail(None, nth, result)
                try:
                    model = probe.Model()
                    got = model(x, self.tally)[0].tolist()
                except kind as error:
                    self.assertRegex(str(error), "^probe: cu")
                    got = None
                reached = cuda.fake_calls(None) - before >= nth
                fail("cuInit", 10**9, result)
                self.assertIn(got, (None, (X + 1).tolist()))
                model = None
                if not reached:
                    break
            self.assertGreater(nth, 30)

    def test_a_lost_context_has_its_status(self):
        fail("cuGraphLaunch", 1, ILLEGAL_ADDRESS)
        with self.assertRaisesRegex(probe.Error, "probe: .* context is lost") as caught:
            self.y(X)
        self.assertEqual(caught.exception.status, "context_lost")
        self.peer.close = lambda: play.play_start(ctypes.c_size_t(0))


class LittleMemory(Case):
    memory_bytes = 8192

    def test_a_failed_allocation_leaves_the_model_usable(self):
        kept = []
        with self.assertRaisesRegex(MemoryError, "probe: cuMemAlloc.* 256 bytes of (y|calls)"):
            while True:
                kept.append(self.model(X + len(kept), self.tally))
        self.assertEqual([y.tolist()[0][0][0] for y, _ in kept], list(range(1, len(kept) + 1)))
        kept.pop()
        self.assertEqual(self.model(X, self.tally)[1].tolist(), len(kept) + 2)


class Threads(Case):
    def test_first_use_from_many_threads(self):
        self.model = None

        def work(number):
            model, x = probe.Model(), X + number
            for _ in range(20):
                x, _ = model(x, STEPS.copy())
            return x.tolist()

        with ThreadPoolExecutor(16) as pool:
            got = list(pool.map(work, range(16)))
        self.assertEqual(got, [(X + number + 20).tolist() for number in range(16)])

    def test_threads_take_turns_on_one_model(self):
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda i: self.model(X + i, STEPS.copy()), range(200)))
        self.assertEqual(sorted(count.tolist() for _, count in results), list(range(1, 201)))
        self.assertEqual([y.tolist()[0][0][0] for y, _ in results], list(range(1, 201)))

    def test_python_goes_on_during_a_run(self):
        gate = ctypes.c_int.in_dll(play, "play_gate")
        gate.value = 1
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.y, X)
            while gate.value != 2 and not running.done():
                time.sleep(0.001)
            self.assertFalse(running.done())
            gate.value = 0
            self.assert_holds(running.result(), X + 1)
