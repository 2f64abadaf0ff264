"""A real model behind the gateway counts fewer prompt tokens after a clear.

    python -m benchmarks.real_model

llama.cpp serves SmolLM2-135M-Instruct, and every figure is its own `usage.prompt_tokens`. So small
a model cannot call tools, so the clear is a typed command. The first run needs micromamba, and
puts llama.cpp and the model in .hosts.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(__file__).parents[1] / ".hosts" / "real-model"
SERVER = FOLDER / "llama.cpp" / "bin" / "llama-server"
START_SECONDS = 120

FACTS = [
    "My favourite colour is green. Please remember that.",
    "I live in a lighthouse with a cat called Pixel.",
    "On Sundays I bake bread and mend fishing nets.",
]
QUESTION = "What is my favourite colour?"

_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def main() -> None:
    with llama_server() as upstream, gateway(upstream) as url:
        chat = Chat(url)
        for fact in FACTS:
            chat.say(fact)
        before = chat.ask("before")
        chat.say("ctx clear")
        cleared = chat.ask("after a clear")
        # The same bytes with no gateway: what the clear saved, and not only what it seemed to.
        whole = Chat(upstream, chat.messages[:-2]).ask("the same request, sent direct")
        chat.say("ctx undo")
        undone = chat.ask("after undo")
    if not cleared < before < whole < undone:
        sys.exit("Failed: a clear should lower the count, and undo should raise it again.")
    print(f"The clear took the prompt from {whole} to {cleared} tokens.")


class Chat:
    def __init__(self, url: str, messages: list[dict[str, str]] | None = None) -> None:
        self.url = url
        self.messages = messages or []

    def say(self, text: str) -> Any:
        self.messages.append({"role": "user", "content": text})
        body = {"model": MODEL, "messages": self.messages, "max_tokens": 24, "temperature": 0}
        request = urllib.request.Request(
            f"{self.url}/v1/chat/completions",
            json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        with _LOOPBACK.open(request) as response:
            reply = json.load(response)
        answer = reply["choices"][0]["message"]["content"]
        self.messages.append({"role": "assistant", "content": answer})
        return reply

    def ask(self, when: str) -> int:
        """Put the question, print the answer, and return the size of the prompt."""
        tokens: int = self.say(QUESTION)["usage"]["prompt_tokens"]
        print(f"{when:<30}{tokens:>4} prompt tokens  {self.messages[-1]['content']!r}")
        return tokens


@contextlib.contextmanager
def running(*command: str | Path, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def llama_server() -> Iterator[str]:
    weights = install(MODEL, "F16")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log_path = f"http://127.0.0.1:{port}", FOLDER / "llama-server.log"
    options = ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "2048", "--threads", "1"]
    with (
        log_path.open("wb") as log,
        running(SERVER, "--model", weights, *options, stdout=log, stderr=log) as server,
    ):
        deadline = time.monotonic() + START_SECONDS
        while not is_up(url):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"llama-server did not start. See {log_path}.")
            time.sleep(0.2)
        yield url


def is_up(url: str) -> bool:
    try:
        with _LOOPBACK.open(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


@contextlib.contextmanager
def gateway(upstream: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(f'[upstreams]\nllama = "{upstream}"\n', "utf-8")
        command = [sys.executable, "-m", "ctxedit", "gateway", "--port", "0"]
        env = os.environ | {"CTXEDIT_HOME": home}
        with running(*command, env=env, stdout=subprocess.PIPE) as process:
            if not (process.stdout and (ready := process.stdout.readline())):
                sys.exit("The gateway did not start.")
            yield f"{ready.split()[-1]}/llama"


def install(model: str, quantised: str) -> Path:
    weights = FOLDER / f"{model.rpartition('/')[2]}-{quantised}.gguf"
    if not SERVER.exists():
        if not shutil.which("micromamba"):
            sys.exit("This needs micromamba to install llama.cpp. Install it, then run this again.")
        print(f"Installing llama.cpp into {FOLDER}")
        where = ["--prefix", SERVER.parents[1], "--override-channels", "--channel", "conda-forge"]
        build = "llama.cpp=*=cpu*" if sys.platform == "linux" else "llama.cpp"
        subprocess.run(["micromamba", "create", "--yes", "--quiet", *where, build], check=True)
    if not weights.exists():
        print(f"Downloading {model}")
        make_importable("python", "gguf", "huggingface_hub", "safetensors")
        os.environ["HF_HOME"] = str(FOLDER / "huggingface")
        full, part = weights.with_suffix(".full"), weights.with_suffix(".part")
        convert(model, full)
        quantise = [SERVER.with_name("llama-quantize"), full, part, quantised, "1"]
        subprocess.run(quantise, check=True, capture_output=True)
        full.unlink()
        part.rename(weights)
    return weights


def make_importable(name: str, *packages: str) -> None:
    """Install packages into a folder of this name, once, and leave .venv as it is."""
    if not (FOLDER / name).exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--target", FOLDER / name, *packages], check=True)
    sys.path.insert(0, str(FOLDER / name))


def convert(model: str, target: Path) -> None:
    """Write the published weights as GGUF. llama.cpp's own converter would need PyTorch."""
    import gguf
    import numpy
    import safetensors
    from huggingface_hub import hf_hub_download

    def fetched(name: str) -> bytes:
        return Path(hf_hub_download(model, name)).read_bytes()

    config = json.loads(fetched("config.json"))
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads(fetched("tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(fetched("tokenizer_config.json"))["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    half_head = config["hidden_size"] // heads // 2
    for name, tensor in safetensors.deserialize(fetched("model.safetensors")):
        # A bfloat16 is the upper half of a float32.
        bits = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16
        values = bits.view(numpy.float32).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The rotary embedding pairs a head's halves in one layout, and neighbours in the other.
            halves = values.reshape(-1, 2, half_head, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = values.astype(numpy.float16) if values.ndim > 1 else values
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
