"""Small random models of the Llama families, saved by transformers, and runs of `lm` on them."""

import torch
import transformers
from torch.nn import functional
from transformers import AutoModelForCausalLM

import classifiers
import language_models
from recipe import STEPS, in_batches

WINDOW = 24
BATCH_SIZE = 5
RATE = 0.001
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 1000.0, "factor": 2.0}
FORMS = {
    "llama": {"rope_parameters": LLAMA_3_ROPE, "tie_word_embeddings": True},
    "llama-biased": {
        "attention_bias": True,
        "mlp_bias": True,
        "num_key_value_heads": 6,
        "rope_parameters": LINEAR_ROPE,
    },
    "mistral": {"sliding_window": 7, "num_key_value_heads": 1},
    "qwen2": {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
    "qwen3": {"head_dim": 18, "tie_word_embeddings": True},
}


def write_toy(folder, form, kind=AutoModelForCausalLM, dtype=torch.bfloat16, **changes):
    """In shards. The padding token is a common one, whose embedding then gets no gradient."""
    backend = classifiers.toy_tokenizer("roberta").backend_tokenizer
    backend.post_processor = None
    tokenizer = transformers.TokenizersBackend(
        tokenizer_object=backend, eos_token="</s>", pad_token="<pad>"
    )
    sizes = {"hidden_size": 60, "intermediate_size": 71, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 6, "num_key_value_heads": 2, "max_position_embeddings": 256}
    sizes |= {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": 2}
    sizes |= {"pad_token_id": tokenizer.convert_tokens_to_ids("\u0120")}
    config = transformers.AutoConfig.for_model(form.split("-")[0], **sizes | FORMS[form] | changes)
    torch.manual_seed(0)
    model = kind.from_config(config)
    for tensor in model.parameters():
        tensor.data += 0.1 * torch.randn(tensor.shape)
    model.to(dtype).save_pretrained(folder, max_shard_size="60KB")
    tokenizer.save_pretrained(folder)
    return folder


def load(folder):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(report.values()), report
    return model.eval()


def settings_for(model, work):
    text = work / "text.txt"
    language_models.write_toy_text(text, 40)
    return {
        "model.pretrained": model,
        "data.train": text,
        "data.valid": text,
        "data.max_length": WINDOW,
        "train.batch_size": BATCH_SIZE,
        "train.max_steps": STEPS,
        "train.schedule": "linear",
        "train.lr": RATE,
        "train.clip_norm": 1,
        "train.shuffle": False,
        "eval.every": 1000,
    }


def batches_of(folder, work):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer((work / "text.txt").read_text(), verbose=False).input_ids
    windows = [torch.tensor(ids[at : at + WINDOW + 1]) for at in range(0, len(ids) - 1, WINDOW)]
    return in_batches(windows, BATCH_SIZE)


def loss_of(model, windows):
    logits = torch.cat([model(window[None, :-1]).logits[0] for window in windows])
    return functional.cross_entropy(logits, torch.cat([window[1:] for window in windows]))
