"""examples/camera and examples/service, on the fake driver."""

import os
import re
import shutil
import signal
import socket
import struct
import subprocess

import harness as h
from examples_rig import EXAMPLES, PLAYED

CONTEXT_LOST = 10


class Device(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for value in 2, 3:
            source = h.write_package(cls.work / "source", struct.pack("<4f", *[value] * 4))
            h.package(
                source, cls.work / str(value), "network", "--arch=90-virtual", "--weights=file"
            )
        cls.build = cls.work / "build"
        settings = f"-DMODEL_PROJECT={cls.work / '2'}", "-DAOTP_BUILD_RUNNER=OFF"
        h.configure(EXAMPLES / "service", cls.build, *settings, "-DCMAKE_C_FLAGS=-O0")
        h.make(cls.build)

    def test_the_camera_uploads_beside_the_run_and_gives_the_same_answers(self):
        camera, log = self.build / "network/camera", self.work / "log"
        flags = [*h.STRICT.split(), f"-I{self.work}/2/include", f"-L{self.build}/network"]
        h.run("cc", EXAMPLES / "camera/main.c", *flags, "-lnetwork", "-lm", "-o", camera)
        hashes = {}
        for frames in "5", "6":
            said = h.run(camera, frames, env={**PLAYED, "FAKE_CUDA_LOG": str(log)})
            hashes[frames] = re.findall(r"hash (\w+)", said)
            self.assertEqual(hashes[frames], [hashes[frames][0]] * 3)
        self.assertNotEqual(hashes["5"], hashes["6"])
        letters = {"GraphLaunch": "r", "MemcpyHtoD": "u", "MemcpyDtoH": "d"}
        calls = "".join(letters[c] for c in re.findall("|".join(letters), log.read_text()))
        self.assertRegex(calls, "(rdu){6}.*(rud){6}.*(rd){6}$")

    def place_weights(self, data):
        (self.work / "new").write_bytes(data)
        os.rename(self.work / "new", self.work / "weights")

    def start_service(self):
        """It gets its socket as systemd would give it."""
        self.client, served = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2))
        self.addCleanup(self.client.close)
        self.client.settimeout(30)
        self.client.bind(str(self.work / "client"))
        with served:
            served.bind(str(self.work / "served"))
            self.client.connect(served.getsockname())
            command = [self.build / "network-service", self.work / "weights"]
            env = {**os.environ, **PLAYED}
            service = subprocess.Popen(command, stdin=served, stderr=subprocess.PIPE, env=env)
        self.addCleanup(service.kill)
        return service

    def send(self, *values):
        for value in values:
            self.client.send(struct.pack("<4f", *[value] * 4))

    def reply(self):
        data = self.client.recv(1000)
        (status,) = struct.unpack_from("<i", data)
        return (status, data[4:].decode()) if status else struct.unpack_from("<f", data, 4)[0]

    def test_the_service_takes_new_weights_and_outlives_a_lost_context(self):
        twos, threes = (self.work / f"{n}/models/network/network.weights" for n in (2, 3))
        self.place_weights(twos.read_bytes())
        service = self.start_service()
        self.send(10)
        self.assertEqual(self.reply(), 22)
        self.client.send(b"short")
        self.assertEqual(self.reply(), (1, "the request has the wrong size"))

        for data in threes.read_bytes(), twos.read_bytes()[:-1]:
            self.place_weights(data)
            service.send_signal(signal.SIGHUP)
            self.send(10)
            self.assertEqual(self.reply(), 33)

        for _ in range(2):
            self.send(666, 20)
            self.assertEqual(self.reply()[0], CONTEXT_LOST)
            self.assertEqual(self.reply(), 63)

        service.terminate()
        said = service.communicate(timeout=30)[1].decode()
        self.assertEqual(service.returncode, 0, said)
        self.assertRegex(
            said, r"(?s)took the weights.*keeping the old.*(starting again\nready.*){2}"
        )

    @h.needs("systemd-analyze")
    def test_systemd_accepts_the_units(self):
        units = shutil.copytree(EXAMPLES / "service", self.work / "units")
        unit = units / "network-model.service"
        text = unit.read_text().replace("/usr/local/bin", str(self.build))
        unit.write_text(text.replace("/bin/kill", shutil.which("true")))
        said = h.run("systemd-analyze", "verify", unit, units / "network-model.socket")
        self.assertNotIn("network-model", said)


h.main()
