"""Time a question with the embedded model, against a plain transformers loop.

    python benchmarks/embedded.py [--model ID] [--questions 3] [--wikitq FOLDER]

Both sides get the same weights and prompt, take turns, and start with the prompt's fixed prefix
read. The loop draws five programs in one batch; the time to run them isn't counted against it.
"""

import argparse
import copy
import statistics
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tableagent import TableAgent
from tableagent.evaluation import cases, datasets
from tableagent.models.local import DEFAULT_MODEL, LocalChatModel
from tableagent.models.local.runtime import shared_length

EVERYDAY = Path(__file__).parents[1] / "examples" / "everyday" / "held_out.jsonl"
SAMPLES = 5


class PlainLoop:
    def __init__(self, name):
        has_bf16 = torch.cpu._is_avx512_bf16_supported()
        self.dtype = torch.bfloat16 if has_bf16 else torch.float32
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=self.dtype)

    def encode(self, turns):
        options = {"add_generation_prompt": True, "enable_thinking": False}
        return self.tokenizer.apply_chat_template(turns, **options)["input_ids"]

    @torch.inference_mode()
    def warm(self, turns):
        blank = self.encode([*turns[:-1], {"role": "user", "content": ""}])
        self.fixed = shared_length(self.encode(turns), blank)
        prefix = torch.tensor([blank[: self.fixed]])
        self.cache = self.model(prefix, use_cache=True, logits_to_keep=1).cache

    @torch.inference_mode()
    def sample(self, turns):
        prompt, cache = torch.tensor([self.encode(turns)]), copy.deepcopy(self.cache)
        self.model(prompt[:, self.fixed : -1], cache=cache, use_cache=True, logits_to_keep=1)
        cache.batch_repeat_interleave(SAMPLES)
        batch = prompt.repeat(SAMPLES, 1)
        drawn = self.model.generate(
            batch,
            attention_mask=torch.ones_like(batch),
            cache=cache,
            use_cache=True,
            do_sample=True,
            temperature=0.6,
            max_new_tokens=120,
        )
        return self.tokenizer.batch_decode(drawn[:, prompt.shape[1] :], skip_special_tokens=True)


def ask(model, case):
    """Answer a question, and give back the prompt that was used."""
    with cases.sources_of(case) as (sources, options):
        answer = TableAgent(sources, model=model, **options).ask(case.question)
    messages = answer.trace.steps[0].exchanges[0].messages
    return [{"role": message.role, "content": message.text} for message in messages]


def timed(times, work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = work(*arguments)
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--questions", type=int, default=3)
    parser.add_argument("--wikitq", help="ask these questions instead of the everyday ones")
    options = parser.parse_args()
    pool = datasets.load("wikitq" if options.wikitq else str(EVERYDAY), options.wikitq)
    first, *asked = cases.sample(pool, options.questions + 1)

    torch.manual_seed(0)
    model, loop = LocalChatModel(options.model), PlainLoop(options.model)
    loop.warm(ask(model, first))
    ours, theirs = [], []
    for case in asked:
        timed(theirs, loop.sample, timed(ours, ask, model, case))
        print(f"{ours[-1][0]:6.1f} s against {theirs[-1][0]:6.1f} s  {case.question}", flush=True)
    for position, clock in enumerate(("wall", "CPU")):
        fast, slow = (statistics.median(each[position] for each in t) for t in (ours, theirs))
        print(
            f"median {clock} seconds: tableagent {fast:.1f}, "
            f"plain loop in {loop.dtype} {slow:.1f} ({slow / fast:.1f} times as long)"
        )


if __name__ == "__main__":
    main()
