"""st::python::def, through the module that bound.cpp makes."""

import atexit
import gc
import os
import signal
import sys
import threading
import types
import unittest
import weakref

import bound
import numpy as np


class Exporter(bound.Line):
    """An array of no known library. `way` names the method that gives its capsule."""

    way = "export"
    place = (1, 0)

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream=None, **_):
        self.stream = stream
        return getattr(self, self.way)()


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.export_unversioned()


class OnTheHost(unittest.TestCase):
    def test_strided_and_broadcast_arrays_are_used_in_place(self):
        x = np.arange(15, dtype=np.float32).reshape(3, 5)
        y = np.broadcast_to(np.float32([10, 20, 30]), (5, 3))
        whole = np.zeros((5, 6), np.float32)
        self.assertIsNone(bound.add(whole[:, 1::2], x.T, y))
        np.testing.assert_array_equal(whole[:, 1::2], x.T + y)
        self.assertFalse(whole[:, ::2].any())
        bound.add(whole[:0], whole[:0], whole[:0])

    def test_aliased_arguments_raise_and_interleaved_ones_do_not(self):
        x = np.ones((4, 8), np.float32)
        with self.assertRaisesRegex(bound.OwnershipError, "argument 0 .* is written and overlaps argument 1"):
            bound.add(x[:, :5], x[:, 3:], x[:, 3:])
        with self.assertRaisesRegex(ValueError, "overlaps itself"):
            bound.add(np.lib.stride_tricks.as_strided(x.copy(), strides=(4, 4)), x, x)
        self.assertTrue((x == 1).all())
        bound.add(x[:, ::2], x[:, 1::2], x[:, 1::2])
        self.assertEqual(x[0].tolist(), [2, 1] * 4)

    def test_a_read_only_array_is_only_an_input(self):
        fixed = np.ones(4, np.float32)
        fixed.flags.writeable = False
        z = np.zeros(4, np.float32)
        bound.copy(z, fixed)
        self.assertEqual(z.tolist(), [1] * 4)
        bound.copy(z, OldExporter("reference", 4))
        self.assertEqual(z.tolist(), [5] * 4)
        for output in fixed, OldExporter("reference", 4):
            with self.assertRaisesRegex(bound.OwnershipError, "copy: argument 0 is written, but .* read-only"):
                bound.copy(output, z)

    def test_wrong_arguments_name_what_was_given_and_what_is_taken(self):
        z = np.zeros(4, np.float32)
        with self.assertRaisesRegex(TypeError, r"given \(f64\[:\], list\), but takes\ncopy\(writable f32\[:\], f32"):
            bound.copy(np.zeros(4), [1, 2])
        for arguments in (), (z,), (z, z.reshape(2, 2)), (z, z.astype(np.complex64)), (z, None):
            with self.assertRaises(TypeError):
                bound.copy(*arguments)
        with self.assertRaisesRegex(bound.ShapeError, "kernel 'copy_line' at .*bound.cpp"):
            bound.copy(z, np.zeros(3, np.float32))
        with self.assertRaisesRegex(bound.ShapeError, "argument 1: .*negative stride"):
            bound.copy(z, z.copy()[::-1])
        self.assertIn("pick(writable f32[:], f32[:], i64)", bound.pick.__doc__)

    def test_the_arrays_choose_an_overload_and_numbers_must_fit(self):
        for dtype, value in (bool, True), (np.int8, np.int64(-128)), (np.uint64, 2**64 - 1), (np.float16, 0.25):
            z = np.zeros(9, dtype)
            bound.fill(z, value)
            self.assertEqual(z.tolist(), [value] * 9)
        for dtype, value in (bool, 2), (np.int8, 128), (np.uint64, -1), (np.uint64, 2**64), (np.float16, 1e6):
            with self.assertRaisesRegex(OverflowError, "fill: argument 1 does not fit"):
                bound.fill(np.zeros(9, dtype), value)
        with self.assertRaises(TypeError):
            bound.fill(np.zeros(9, np.int8), 1.5)

    def test_a_function_can_set_the_grid(self):
        bins = np.zeros(3, np.int32)
        bound.count(bins, 7, -2)
        self.assertEqual(bins.tolist(), [-6, -4, -4])

    def test_a_failed_check_raises_and_leaves_the_array_usable(self):
        z, x = np.zeros(4, np.float32), np.arange(4, dtype=np.float32)
        with self.assertRaisesRegex(bound.KernelError, "kernel 'pick'"):
            bound.pick(z, x, 4)
        z[:] = 8
        bound.pick(x, z, 1)
        self.assertEqual(x.tolist(), [8] * 4)

    def test_no_call_keeps_an_array(self):
        z, x = np.zeros(4, np.float32), np.zeros(4, np.float32)
        watchers = [weakref.ref(z), weakref.ref(x)]
        bound.copy(z, x)
        for arguments in (z, z), (z, x[:2]), (z, x, 1), (z, x[::-1]):
            self.assertRaises(Exception, bound.copy, *arguments)
        del z, x, arguments
        gc.collect()
        self.assertEqual([watcher() for watcher in watchers], [None, None])

    def test_an_array_is_given_back_before_the_call_returns(self):
        threads = []

        class Watched(np.ndarray):
            def __del__(self):
                threads.append(threading.get_ident())

        z, x = np.zeros(1 << 18, np.float32), Exporter("reference", 1)
        x.export = lambda: z.copy().view(Watched).__dlpack__()
        for _ in range(10):
            bound.copy(z, x)
        self.assertEqual(threads, [threading.get_ident()] * 10)

    def test_a_child_that_is_forked_during_a_deleter_can_exit(self):
        has_begun, may_end = threading.Event(), threading.Event()

        class Lingering(np.ndarray):
            def __del__(self):
                has_begun.set()
                may_end.wait()

        x = Exporter("reference", 4)
        x.export = lambda: np.zeros(4, np.float32).view(Lingering).__dlpack__()
        thread = threading.Thread(target=bound.copy, args=(np.zeros(4, np.float32), x))
        thread.start()
        has_begun.wait()
        child = os.fork()
        if child == 0:
            signal.alarm(20)
            atexit._run_exitfuncs()
            os._exit(0)
        may_end.set()
        thread.join()
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_threads_may_call_at_once(self):
        bins = np.zeros(1, np.int32)
        threads = [threading.Thread(target=lambda: [bound.count(bins, 3, 1) for _ in range(200)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(bins[0], 2400)

    def test_numpy_reads_what_safetile_exports(self):
        line = Exporter("reference", 3)
        first = np.from_dlpack(line)
        first[1] = 7
        line.way = "export_const"
        second = np.from_dlpack(line)
        del line
        self.assertEqual(second.tolist(), [5, 7, 5])
        self.assertFalse(second.flags.writeable)
        self.assertEqual(np.from_dlpack(OldExporter("reference", 2)).tolist(), [5, 5])


@unittest.skipUnless(hasattr(bound, "fake"), "this build has no CUDA back end")
class OnTheFakeGpu(unittest.TestCase):
    """The fake runs a stream's launches only when that stream is waited for."""

    def setUp(self):
        self.fake = bound.fake
        self.stream = self.fake.Stream()
        self.fake.set_current_stream(0)
        self.fake.let_pick_fail(False)
        like_torch = {"__module__": "torch", "__dlpack_c_exchange_api__": self.fake.exchange_api, "place": (2, 0)}
        self.tensor = type("Tensor", (Exporter,), like_torch)
        self.cupy_array = type("ndarray", (Exporter,), {"__module__": "cupy", "place": (2, 0)})
        self.z, self.x = self.tensor("cuda:0", 4), self.tensor("cuda:0", 4)
        self.before = self.fake.launches_run()

    def tearDown(self):
        self.assertEqual(self.fake.misuses(), 0)

    def launches_after(self, stream):
        self.fake.finish(stream)
        return self.fake.launches_run() - self.before

    def test_a_call_is_queued_on_the_current_stream(self):
        self.fake.set_current_stream(self.stream.ptr)
        bound.copy(self.z, self.x)
        self.assertEqual(self.launches_after(0), 0)
        self.assertEqual(self.launches_after(self.stream.ptr), 1)
        self.assertFalse(hasattr(self.z, "stream"))

    def test_calls_that_conflict_are_ordered_across_streams(self):
        bound.copy(self.z, self.x)
        self.fake.set_current_stream(self.stream.ptr)
        bound.copy(self.x, self.z)
        self.assertEqual(self.launches_after(self.stream.ptr), 2)

    def test_aliases_and_arrays_in_host_memory_raise(self):
        self.assertRaises(bound.OwnershipError, bound.copy, self.z, self.z)
        with self.assertRaisesRegex(bound.DeviceError, "argument 1: .* in host memory, and cuda:0 cannot reach"):
            bound.copy(self.z, np.zeros(4, np.float32))

    def test_another_librarys_array_is_asked_for_on_the_stream_of_the_call(self):
        cupy = types.ModuleType("cupy.cuda")
        cupy.get_current_stream = lambda device: self.stream
        sys.modules.update({"cupy": types.ModuleType("cupy"), "cupy.cuda": cupy})
        z, x = self.cupy_array("cuda:0", 4), self.cupy_array("cuda:0", 4)
        bound.copy(z, x)
        self.assertEqual((z.stream, x.stream), (self.stream.ptr, self.stream.ptr))
        bound.copy(z, self.x)
        self.assertEqual(z.stream, 1)
        self.assertEqual(self.launches_after(self.stream.ptr), 2)

    def test_a_failed_check_is_raised_later_and_once(self):
        self.fake.let_pick_fail(True)
        bound.pick(self.z, self.x, 9)
        with self.assertRaisesRegex(bound.KernelError, "an earlier launch failed: kernel 'pick'"):
            bound.check_errors()
        bound.check_errors()

    def test_a_failed_check_is_raised_though_a_new_streams_first_step_was_empty(self):
        self.fake.set_current_stream(self.stream.ptr)
        self.fake.let_pick_fail(True)
        bound.pick_after_nothing(self.z, self.x, 9)
        self.assertRaises(bound.KernelError, bound.check_errors)

    def test_a_captured_call_runs_at_each_replay(self):
        self.fake.set_current_stream(self.stream.ptr)
        self.fake.let_pick_fail(True)
        self.stream.begin_capture()
        bound.pick(self.z, self.x, 9)
        self.stream.end_capture()
        self.assertEqual(self.launches_after(self.stream.ptr), 0)
        self.fake.replay()
        self.fake.replay()
        self.assertEqual(self.launches_after(self.stream.ptr), 2)
        self.assertRaises(bound.KernelError, bound.check_errors)
