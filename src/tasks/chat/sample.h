#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::chat {

/// The built-in sample, by file name: short conversations about errands, a vocabulary and a chat
/// template. A reply depends on the question before it.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small chat model, trained from scratch on conversations that nlptrain generated.
// Any key is also a flag, as in --data.train_on=last; `nlptrain train --help` lists them all.
{
  "task": "chat",
  "output_dir": "@/run",
  "seed": 42,

  // To tune a real model, replace the line below by
  // "pretrained": "HuggingFaceTB/SmolLM2-135M-Instruct", and remove data.tokenizer,
  // data.chat_template, data.max_length and train.lr.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A record has "messages", ShareGPT's "conversations", Alpaca's columns, or a "prompt" and a
  // "completion". `nlptrain check` shows which tokens are trained.
  "data": {
    "train": "@/train.jsonl",
    "valid_fraction": 0.05,
    "test": "@/test.jsonl",
    "tokenizer": "@/vocab.txt",
    "chat_template": "@/template.jinja",
    "max_length": 64
  },

  // batch_size counts conversations over all ranks, so the result does not depend on their number.
  "train": { "batch_size": 16, "epochs": 10, "lr": 0.001, "warmup_steps": 40 },

  // Also write each last reply, and score it by exact match and ROUGE.
  "eval": { "generate": true },
  "generate": { "max_length": 16 }
}
)";

}  // namespace nlptrain::tasks::chat
