#include "nlptrain/app/commands.h"

#include "nlptrain/app/task_settings.h"

namespace nlptrain::app {

std::vector<Command> all_commands() {
  const Argument config{"config", "FILE", "a JSON or YAML config; flags beat it"};
  return {
      {"train",
       "Train, validate, test and export. Run it again to resume.",
       "mpirun -np 2 nlptrain train --config configs/cnndm.json --train.max_steps=1000",
       {config},
       {""},
       train_command,
       /*can_resume=*/true},
      {"eval",
       "Score model.pretrained on the validation and test splits.",
       "nlptrain eval --config configs/cnndm.json --model.pretrained=runs/cnndm/model",
       {config},
       {""},
       eval_command},
      {"predict",
       "Label, summarise, continue or fill in new text.",
       "nlptrain predict --model runs/cnndm/model --input articles.txt --output summaries.txt",
       {{"model", "DIR", "a trained model's folder"},
        {"input", "FILE", "a file, folder or glob; - for standard input"},
        {"output", "FILE",
         "JSON lines if it ends in .jsonl, else an output a line; - for standard output"}},
       {"generate.", "eval.batch_size", "data.max_length", "data.limit", "data.article_column",
        "data.text", "data.quoting", "seed", "device", "precision", "threads", "cache_dir",
        "rank_timeout"},
       predict_command},
      {"bench",
       "Time training steps, on synthetic data and random weights.",
       "mpirun -np 2 nlptrain bench --config configs/bench.json --output bench.json",
       {config,
        {.name = "output",
         .placeholder = "FILE",
         .help = "the JSON report; by default bench.json in output_dir; - for standard output",
         .optional = true}},
       {"", "bench."},
       bench_command},
      {"init",
       "Write a commented config and generated sample data.",
       "nlptrain init summarization demo",
       {{"task", "TASK", task_names(), true}, {"dir", "DIR", "the folder to write to", true}},
       {},
       init_command},
      {"tokenize",
       "Print the token ids of each line of standard input.",
       "echo 'Hello, world' | nlptrain tokenize --model google-bert/bert-base-uncased",
       {{"model", "MODEL", "a model folder, a vocabulary file or a hub name"}},
       {},
       tokenize_command},
      {"score",
       "Score predictions against references.",
       "nlptrain score --metric rouge --predictions ours.txt --references theirs.txt",
       {{"metric", "NAME", "rouge"},
        {"predictions", "FILE", "one a line, or a run's .jsonl"},
        {"references", "FILE", "one a line, or a run's .jsonl"}},
       {},
       score_command},
  };
}

}  // namespace nlptrain::app
