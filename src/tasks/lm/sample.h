#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::lm {

/// The built-in sample, by file name: sentences from a template, a line each. Each person has an
/// errand of their own, so a model must use its context to score well.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small language model, trained from scratch on text that nlptrain generated from a template.
// Any key is also a flag, as in --model.objective=masked; `nlptrain train --help` lists them all.
{
  "task": "lm",
  "output_dir": "@/run",
  "seed": 42,

  // To go on from a trained model, replace the line below by "pretrained": "openai-community/gpt2",
  // and remove data.tokens and train.lr.
  "model": {
    "objective": "causal", "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is plain text or JSONL with "text": a file, a folder or a glob. Tokens are "words" or
  // "chars", or with a data.tokenizer "bpe" or "wordpiece". max_length is the context.
  "data": {
    "train": "@/train.txt",
    "valid": "@/valid.txt",
    "test": "@/test.txt",
    "tokens": "words",
    "max_length": 48
  },

  // batch_size counts windows over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 8, "epochs": 6, "lr": 0.003, "warmup_steps": 40 }
}
)";

}  // namespace nlptrain::tasks::lm
