#pragma once

#include <string_view>

/// The configs that `nlptrain init` writes.
namespace nlptrain::cli {

inline constexpr std::string_view kSummarizationSample =
    R"(// A small summariser, trained from scratch on text that nlptrain generated from templates.
// Any key is also a flag, as in --train.max_steps=100; `nlptrain train --help` lists them all.
{
  "task": "summarization",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the first line below by "pretrained": "google-bert/bert-base-uncased",
  // remove data.tokenizer, raise the lengths and lower train.lr to about 5e-5.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128,
    "decoder": { "layers": 2, "heads": 4, "ff": 128, "dropout": 0.1 }
  },

  // A split is a folder of .story files; JSONL or CSV with "article" and "highlights"; or
  // { "source": FILE, "target": FILE } with an example a line.
  "data": {
    "train": "@/train.jsonl",
    "valid": "@/valid.jsonl",
    "test": "@/test.jsonl",
    "tokenizer": "@/vocab.txt",
    "max_length": 96,
    "max_target_length": 32
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": {
    "batch_size": 32, "max_steps": 1200, "schedule": "linear", "lr": 0.003, "warmup_steps": 40,
    "log_every": 100, "save_every": 400
  },

  // The model with the best validation metric is kept in output_dir/model.
  "eval": { "every": 400, "metric": "rouge2" },
  "generate": { "beam_size": 3, "max_length": 30 }
}
)";

inline constexpr std::string_view kGlueSample =
    R"(// A small classifier, trained from scratch on text that nlptrain generated from templates and
// laid out like GLUE's SST-2. Any key is also a flag, as in --train.epochs=2.
{
  "task": "glue",
  "output_dir": "@/run",
  "seed": 42,

  // For real GLUE, replace the line below by "pretrained": "google-bert/bert-base-cased", and remove
  // data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // dir has a folder per task: CoLA, SST-2, MRPC, STS-B, QQP, MNLI, QNLI, RTE or WNLI.
  "data": { "dir": "@/glue_data", "name": "SST-2", "tokenizer": "@/vocab.txt" },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 10, "lr": 0.002, "warmup_steps": 20 }
}
)";

inline constexpr std::string_view kClassificationSample =
    R"(// A small classifier, trained from scratch on text that nlptrain generated from templates.
// Any key is also a flag, as in --train.epochs=2; `nlptrain train --help` lists them all.
{
  "task": "classification",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "distilbert/distilbert-base-uncased",
  // and remove data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is CSV, TSV or JSONL. "text" names one column or two. Labels are classes or numbers.
  // Name a "valid" file in place of valid_fraction if you have one.
  "data": {
    "train": "@/train.csv",
    "valid_fraction": 0.1,
    "test": "@/test.csv",
    "text": ["text"],
    "label": "label",
    "tokenizer": "@/vocab.txt"
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 5, "lr": 0.002, "warmup_steps": 10 },

  // The model with the best validation metric is kept in output_dir/model. f1 is the macro average.
  "eval": { "metric": "f1" }
}
)";

inline constexpr std::string_view kLmSample =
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
  "train": { "batch_size": 8, "epochs": 6, "lr": 0.003, "warmup_steps": 40, "log_every": 100 }
}
)";

inline constexpr std::string_view kTranslationSample =
    R"(// A small T5, trained from scratch on sentences that nlptrain generated from a template.
// Any key is also a flag, as in --train.max_steps=100; `nlptrain train --help` lists them all.
{
  "task": "translation",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "google-t5/t5-small", replace
  // data.tokenizer by "prefix": "translate English to German: ", and lower train.lr to about 3e-4.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is two files with a sentence a line; or JSONL, CSV or Parquet with "source" and
  // "target", or with the columns or languages that source_column and target_column name.
  "data": {
    "train": { "source": "@/train.en", "target": "@/train.de" },
    "valid": { "source": "@/valid.en", "target": "@/valid.de" },
    "test": { "source": "@/test.en", "target": "@/test.de" },
    "tokenizer": "@/tokenizer"
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": {
    "batch_size": 32, "max_steps": 600, "optimizer": "adafactor", "lr": 0.01, "warmup_steps": 20,
    "log_every": 100
  },

  // The model with the best validation BLEU is kept in output_dir/model.
  "eval": { "every": 200 },
  "generate": { "beam_size": 4, "max_length": 30 }
}
)";

}  // namespace nlptrain::cli
