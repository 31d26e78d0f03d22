#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::qa {

/// The built-in sample, by file name: questions about notes of deliveries, and a vocabulary.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small reader, trained from scratch on questions that nlptrain generated from templates.
// Any key is also a flag, as in --train.epochs=2; `nlptrain train --help` lists them all.
{
  "task": "qa",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "distilbert/distilbert-base-cased", and
  // remove data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is SQuAD's JSON, or has a question, its context and its answers in each record. If some
  // questions have no answer, the validation split decides how sure the model must be to give one.
  "data": { "train": "@/train.jsonl", "valid": "@/valid.jsonl", "tokenizer": "@/vocab.txt" },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 8, "lr": 0.002, "warmup_steps": 20 }
}
)";

}  // namespace nlptrain::tasks::qa
