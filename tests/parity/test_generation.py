"""Batched, cached search gives what the PyTorch model gives one story at a time, with no cache."""

from dataclasses import asdict, dataclass

import pytest
import torch
from transformers import AutoTokenizer

import program
import toy
from peers.stories import write_jsonl
from peers.torch_bertsumabs import BEGIN, END, NEXT_SENTENCE, Batch, encode_story, load_model

STORIES = toy.stories(9, seed=5)
MAX_LENGTH = 64


@dataclass
class Search:
    beam_size: int
    min_length: int = 0
    max_length: int = 24
    length_penalty: float = 0.0
    no_repeat_ngram: int = 0


class Reference:
    """The model reading one story. Outputs are lists of tokens."""

    def __init__(self, model, tokenizer, story):
        self.model = model
        self.memory = model.encode(Batch([encode_story(story, tokenizer, MAX_LENGTH, MAX_LENGTH)]))

    def log_probabilities(self, output):
        ids = torch.tensor([[toy.VOCABULARY.index(token) for token in [BEGIN, *output]]])
        logits = self.model.logits(self.model.decode(ids, self.memory)[0, -1])
        return dict(zip(toy.VOCABULARY, logits.log_softmax(0).tolist(), strict=True))


def text_of(output):
    return " ".join(output).replace(" ##", "").replace(NEXT_SENTENCE, "\n")


def summary_of(output):
    return "\n".join(line.strip() for line in text_of(output).strip().split("\n"))


def may_follow(output, token, search):
    if len(output) == search.max_length or token == END:
        return token == END and len(output) >= search.min_length
    if token in toy.MARKERS and token != NEXT_SENTENCE:
        return False
    if token not in toy.WORDS and output[-1:] in ([], [NEXT_SENTENCE]):
        return False
    words, n = text_of([*output, token]).split(), search.no_repeat_ngram
    ngrams = [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]
    return n == 0 or len(set(ngrams)) == len(ngrams)


def greedy(reference, search):
    output = []
    while True:
        scores = reference.log_probabilities(output)
        token = max((t for t in scores if may_follow(output, t, search)), key=scores.get)
        if token == END:
            return output
        output.append(token)


def beam_search(reference, search):
    """Ends when a beam's worth have finished and no live hypothesis beats the worst of them."""
    size = search.beam_size
    live, finished = [(0.0, [])], []
    while live:
        candidates = [
            (score + gain, [*output, token])
            for score, output in live
            for token, gain in reference.log_probabilities(output).items()
            if may_follow(output, token, search)
        ]
        candidates.sort(reverse=True)
        penalty = ((5 + len(candidates[0][1])) / 6) ** search.length_penalty
        finished += [(s / penalty, out[:-1]) for s, out in candidates[:size] if out[-1] == END]
        finished = sorted(finished, reverse=True)[:size]
        live = [(score, output) for score, output in candidates if output[-1] != END][:size]
        if live and len(finished) == size and live[0][0] / penalty <= finished[-1][0]:
            break
    return finished[0][1]


@pytest.fixture(scope="module")
def folder(toy_bert, tmp_path_factory):
    """Half trained, so that its outputs depend on the source but the likeliest is not obvious."""
    work = tmp_path_factory.mktemp("generation")
    settings = {
        "model.pretrained": toy_bert,
        "data.train": write_jsonl(work / "train.jsonl", toy.stories(24, seed=4)),
        "data.max_length": MAX_LENGTH,
        **toy.DECODER,
        **toy.quick_training(steps=90),
    }
    return program.train(work, settings).model


@torch.no_grad()
def reference_summaries(folder, method, search):
    model = load_model(folder).double().eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return [summary_of(method(Reference(model, tokenizer, story), search)) for story in STORIES]


def summaries(folder, work, search, ranks=1):
    settings = {f"generate.{key}": value for key, value in asdict(search).items()}
    source = write_jsonl(work / "input.jsonl", STORIES)
    return program.predict(folder, source, work, settings, ranks=ranks)


def test_a_beam_of_one_is_greedy(folder, tmp_path):
    expected = reference_summaries(folder, greedy, Search(1))
    assert len(set(expected)) > len(STORIES) / 2
    assert summaries(folder, tmp_path, Search(1, length_penalty=0.95)) == expected


@pytest.mark.parametrize(
    ("search", "ranks"),
    [
        pytest.param(Search(4), 1, id="plain"),
        pytest.param(Search(5, length_penalty=3), 1, id="length_penalty"),
        pytest.param(Search(3, max_length=5), 1, id="max_length"),
        pytest.param(Search(3, 20, length_penalty=0.95, no_repeat_ngram=3), 2, id="trigrams"),
        pytest.param(Search(2, 20, no_repeat_ngram=1), 1, id="no_word_twice"),
    ],
)
def test_beam_search(folder, tmp_path, search, ranks):
    expected = reference_summaries(folder, beam_search, search)
    assert expected != reference_summaries(folder, greedy, search)
    assert summaries(folder, tmp_path, search, ranks) == expected
