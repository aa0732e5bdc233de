"""The chat and transcribe programs print what transformers generates, with the pretrained models.

Eager PyTorch runs each script's module in place of the library, so this checks all but its kernels.
The models are downloaded.
"""

import importlib.util
import os
import runpy
import socket
import struct
import subprocess
import unittest
import wave
from pathlib import Path

import harness as h
import torch


def needs(modules, libraries):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    missing += [name for name in libraries if os.system(f"pkg-config --exists {name}")]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def script(name):
    return runpy.run_path(h.ROOT / "examples" / name / "export.py")


class Examples(h.CommandCase):
    def compile(self, example, name, *libraries):
        """With the header that the tool writes for a library of that name."""
        project = h.package(h.write_package(self.root / "package"), self.root / "project", name)
        stand_in = [f"-DNAME={name}", f"-I{h.ROOT}", Path(__file__).with_name("stand_in.c")]
        self.run_ok("cc", "-c", *stand_in)
        flags = h.run("pkg-config", "--cflags", "--libs", *libraries).split()
        flags += [f"-Wl,-rpath,{flag[2:]}" for flag in flags if flag.startswith("-L")]
        source = h.ROOT / "examples" / example / "main.c"
        places = ["-I.", f"-I{project}/include"]
        self.run_ok("cc", *h.STRICT.split(), *places, source, "stand_in.o", *flags, "-o", "main")

    def serve(self, argument, methods, typed=""):
        """Returns what the program printed. A method is a function, and the type that it takes."""
        ours, theirs = socket.socketpair()
        (self.root / "typed").write_text(typed)
        with theirs, open(self.root / "typed") as lines:
            program = subprocess.Popen(
                [self.root / "main", self.root / argument],
                env={**os.environ, "STAND_IN": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=lines,
                stdout=subprocess.PIPE,
                text=True,
            )
        with program, ours, ours.makefile("rb") as requests, torch.no_grad():
            while head := requests.read(16):
                number, size = struct.unpack("qq", head)
                function, dtype = methods[number]
                tensor = torch.frombuffer(bytearray(requests.read(size)), dtype=dtype)
                ours.sendall(function(tensor)["next"].numpy().tobytes())
            printed = program.stdout.read()
        self.assertEqual(program.returncode, 0)
        return printed

    @needs(["transformers", "gguf"], ["llama"])
    def test_chat(self):
        from transformers import AutoModelForCausalLM, AutoTokenizer

        chat = script("chat")
        tokeniser = AutoTokenizer.from_pretrained(chat["MODEL"])
        net = AutoModelForCausalLM.from_pretrained(chat["MODEL"], dtype="float32")
        lines = ["What is the capital of France?", "Is 12.5 > 3 in 日本? Say only yes or no."]
        turns = []
        for line in lines:
            turns.append({"role": "user", "content": line})
            prompt = tokeniser.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt"
            )
            tokens = net.generate(**prompt, do_sample=False, max_new_tokens=256)
            new = tokens[0, prompt["input_ids"].shape[1] :]
            said = tokeniser.decode(new, skip_special_tokens=True)
            turns.append({"role": "assistant", "content": said})

        chat["write_vocabulary"](tokeniser, self.root / "vocabulary.gguf")
        chat["write_template"](tokeniser, self.root / "template.inc")
        self.compile("chat", "smol", "llama")
        methods = [(chat["Chat"](net), torch.int32)] * 2
        printed = self.serve("vocabulary.gguf", methods, "\n".join(lines))
        self.assertEqual(printed, "".join(f"{turn['content']}\n" for turn in turns[1::2]))
        self.assertIn("Paris", printed)

    @h.needs("flite")
    @needs(["transformers"], ["sndfile", "samplerate"])
    def test_transcribe(self):
        from transformers import AutoProcessor, WhisperForConditionalGeneration

        transcribe = script("transcribe")
        processor = AutoProcessor.from_pretrained(transcribe["MODEL"])
        net = WhisperForConditionalGeneration.from_pretrained(transcribe["MODEL"], dtype="float32")
        self.run_ok("flite", "-voice", "slt", "-t", "Please open the door.", "-o", "said.wav")
        with wave.open(str(self.root / "said.wav")) as file:
            frames = bytearray(file.readframes(file.getnframes()))
        samples = torch.frombuffer(frames, dtype=torch.int16)
        features = processor(samples.numpy() / 32768, sampling_rate=16000, return_tensors="pt")
        tokens = net.generate(**features, do_sample=False, task="transcribe")
        want = processor.decode(tokens[0], skip_special_tokens=True)
        self.assertIn("open the door", want)

        transcribe["write_tables"](net, processor, self.root / "tables.inc")
        self.compile("transcribe", "whisper", "sndfile", "samplerate")
        model = transcribe["Transcriber"](net, processor.feature_extractor)
        methods = [(model.listen, torch.float32), (model.decode, torch.int64)]
        self.assertEqual(self.serve("said.wav", methods), f"{want}\n")
        with wave.open(str(self.root / "stereo.wav"), "wb") as file:
            file.setparams((2, 2, 48000, 0, "NONE", ""))
            file.writeframes(samples.repeat_interleave(2 * 3).numpy().tobytes())
        self.assertIn("open the door", self.serve("stereo.wav", methods))


if __name__ == "__main__":
    unittest.main()
