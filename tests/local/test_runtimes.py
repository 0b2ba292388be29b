"""The int8 conversion against transformers, on tiny models of each family with random weights."""

import numpy as np
import pytest

from tableagent.errors import CancelledError
from tableagent.limits import Deadline
from tableagent.models.local.checkpoint import Checkpoint
from tableagent.models.local.int8_runtime import Int8Runtime
from tableagent.models.local.runtime import load_runtime
from tableagent.models.local.torch_runtime import TorchRuntime

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SIZES = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.12,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
FAMILIES = {
    "llama": {"tie_word_embeddings": True},
    "mistral": {"sliding_window": None},
    "qwen2": {},
    "qwen3": {"head_dim": 32},
    "smollm3": {"no_rope_layers": [0, 1]},
    "granite": {
        "attention_multiplier": 0.1,
        "embedding_multiplier": 3.0,
        "residual_multiplier": 0.5,
        "logits_scaling": 2.0,
    },
}
PROMPT = [int(token) for token in np.random.default_rng(0).integers(3, 96, 300)]


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def tiny(folder, family, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        if weight.ndim == 1:  # Norms start at one and biases at zero, which would hide their loss.
            weight.data += torch.randn_like(weight) * 0.3
    model.to(torch.bfloat16).save_pretrained(folder)
    return Checkpoint(str(folder))


def assert_close(ours, theirs):
    # Rounding moves a random network by about 5%; a mistake in its wiring, by several times that.
    assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)


@pytest.mark.parametrize("family", FAMILIES)
def test_int8_gives_the_logits_of_transformers_on_every_branch(tmp_path, family):
    checkpoint = tiny(tmp_path / "model", family, **FAMILIES[family])
    ours, theirs = load_runtime(checkpoint), TorchRuntime(checkpoint, "cpu")
    assert isinstance(ours, Int8Runtime)
    assert_close(*(each.begin(PROMPT, 100, Deadline()) for each in (ours, theirs)))
    for parents, runs in [([0, 0, 0], [[5], [6], [7]]), ([2, 0], [[8], [9]]), ([1], [[10]])]:
        assert_close(ours.advance(parents, runs), theirs.advance(parents, runs))


def test_branches_of_unequal_length_do_not_see_each_other(tmp_path):
    runtime = Int8Runtime(tiny(tmp_path / "model", "llama"))
    runtime.begin(PROMPT[:9], 0, Deadline())
    runtime.advance([0, 0], [[5, 6, 7], [8]])
    together = runtime.advance([1, 0], [[9, 10], [11]])
    for logits, path in zip(together, ([8, 9, 10], [5, 6, 7, 11]), strict=True):
        assert_close(logits, runtime.begin(PROMPT[:9] + path, 0, Deadline())[0])


def test_a_new_process_reads_only_what_follows_the_fixed_prefix(tmp_path, monkeypatch):
    checkpoint = tiny(tmp_path / "model", "llama")
    cold = Int8Runtime(checkpoint).begin(PROMPT, 280, Deadline())
    later, read = Int8Runtime(checkpoint), []
    advance = later.advance
    monkeypatch.setattr(
        later, "advance", lambda at, runs: read.extend(runs[0]) or advance(at, runs)
    )
    assert np.array_equal(later.begin(PROMPT, 280, Deadline()), cold)
    later.begin([*PROMPT[:290], 3, 4], 280, Deadline())
    assert read == [*PROMPT[280:], 3, 4]


def test_saved_prefixes_are_bounded_and_a_damaged_one_is_made_again(tmp_path):
    checkpoint = tiny(tmp_path / "model", "llama")
    runtime = Int8Runtime(checkpoint)
    runtime.begin(PROMPT, 0, Deadline())
    assert not list(checkpoint.cache.rglob("prefix-*"))
    for start in range(1, 9):
        logits = runtime.begin(PROMPT[start:40], 20, Deadline())
    saved = list(checkpoint.cache.rglob("prefix-*"))
    assert len(saved) == 6
    for file in saved:
        file.write_bytes(file.read_bytes()[:200])
    assert np.array_equal(Int8Runtime(checkpoint).begin(PROMPT[8:40], 20, Deadline()), logits)


def test_reading_a_prompt_can_be_cancelled(tmp_path):
    deadline = Deadline()
    deadline.cancel()
    with pytest.raises(CancelledError):
        Int8Runtime(tiny(tmp_path / "model", "llama")).begin(PROMPT, 0, deadline)


def test_another_architecture_runs_in_transformers(tmp_path):
    runtime = load_runtime(tiny(tmp_path / "model", "mistral", sliding_window=8))
    assert isinstance(runtime, TorchRuntime)
    runtime.begin(PROMPT[:20], 12, Deadline())
    stepped = runtime.advance([0, 0], [[5], [6]])[1]
    assert_close(stepped, runtime.begin([*PROMPT[:20], 6], 12, Deadline())[0])
