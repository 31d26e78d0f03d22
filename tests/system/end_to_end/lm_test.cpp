#include <gmock/gmock.h>

#include <cmath>

#include "nlptrain/core/random.h"
#include "nlptrain/core/strings.h"
#include "system/end_to_end/classifier_runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Pointwise;

const fs::path& sentences() {
  static const fs::path kFolder = [] {
    const fs::path folder = shared_folder() / "sentences";
    run({"init", "lm", folder});
    return folder;
  }();
  return kFolder;
}

// A few steps of a small model, with dropout on.
Words lm_run(const fs::path& output_dir, Flags changes) {
  changes.merge(Flags{{"config", sentences() / "config.json"},
                      {"output_dir", output_dir},
                      {"threads", "1"},
                      {"model.layers", "1"},
                      {"model.width", "32"},
                      {"model.dropout", "0.1"},
                      {"data.test", "null"},
                      {"train.max_steps", "6"},
                      {"train.warmup_steps", "2"},
                      {"train.log_every", "1"}});
  return as_arguments(changes);
}

Json validation_of(const fs::path& folder) {
  return read_json_object(folder / "results.json").at("valid");
}

constexpr int kRandomWords = 50;

// One line, since the ends of lines would be predictable.
std::string random_text(std::string_view name, int words) {
  std::string text;
  for (int i = 0; i < words; ++i)
    text += fmt::format("w{} ", RandomKey().with(name).with(i).below(kRandomWords));
  return text;
}

TEST(Lm, TheSampleTeachesAModelToUseItsContext) {
  const Scratch scratch;
  run({"--config", sentences() / "config.json", "--output_dir", scratch.path(), "--threads=1"});
  const Json scores = validation_of(scratch.path());
  EXPECT_EQ(scores["tokens"], 1200);
  EXPECT_EQ(scores["word_perplexity"], scores["perplexity"]);
  const Words predict{"predict", "--model", scratch / "model", "--input", "-", "--output", "-"};
  EXPECT_EQ(run(predict, {.input = "On Monday the pilot"}).output,
            " took a lamp to the harbour .\n");
}

TEST(Lm, EveryKindTrainsAlikeOnOneAndThreeRanksAndResumesExactly) {
  for (const Flags& kind :
       {Flags{{"data.tokens", "words"}}, Flags{{"model.objective", "masked"}},
        Flags{{"data.tokens", "chars"}, {"data.max_vocabulary", "12"}, {"train.lr", "0.0004"}}}) {
    SCOPED_TRACE(kind.begin()->first);
    const Scratch scratch;
    Flags flags{{"train.batch_size", "5"}, {"train.save_every", "3"}, {"data.limit", "12"}};
    flags.insert(kind.begin(), kind.end());
    run(lm_run(scratch / "1", flags));
    run(lm_run(scratch / "3", flags), {.ranks = 3});
    for (const char* field : {"tokens", "loss", "grad_norm"})
      EXPECT_THAT(curve(scratch / "3", "train", field),
                  Pointwise(DoubleNear(1e-4), curve(scratch / "1", "train", field)))
          << field;

    const fs::path last = scratch / "1/checkpoints/step-00000006.h5";
    const std::string digest = digest_of(last);
    for (const fs::path& file : {last, scratch / "1/results.json"}) fs::remove(file);
    run({"--config", scratch / "1/config.json"});
    EXPECT_EQ(digest_of(last), digest);
  }
}

TEST(Lm, OnRandomTextNeitherObjectiveBeatsChance) {
  const Scratch scratch;
  const double guessing = std::log(kRandomWords);
  // A fifth of the chosen tokens are shown, and what is shown is right about half of the time.
  const double right = 0.5 + 0.5 / kRandomWords;
  const double shown = -right * std::log(right) - (1 - right) * std::log(0.5 / kRandomWords);
  for (const auto& [objective, chance] :
       {std::pair("causal", guessing), {"masked", 0.8 * guessing + 0.2 * shown}}) {
    run(lm_run(scratch / objective,
               {{"model.objective", objective},
                {"data.train", scratch.write("train.txt", random_text("train", 200'000))},
                {"data.valid", scratch.write("valid.txt", random_text("valid", 100'000))},
                {"train.max_steps", "500"},
                {"train.log_every", "100"},
                {"train.lr", "0.01"}}));
    // The margins are some three standard errors. A leak would take the loss far lower.
    const double loss = validation_of(scratch / objective)["loss"];
    EXPECT_GT(loss, chance - 0.03) << objective;
    EXPECT_LT(loss, guessing + 0.03) << objective;
    EXPECT_GT(curve(scratch / objective, "train", "loss").back(), chance - 0.06) << objective;
  }
}

TEST(Lm, MasksAreFreshEachEpochAndFixedForValidation) {
  const Scratch scratch;
  run(lm_run(scratch / "run", {{"model.objective", "masked"},
                               {"model.dropout", "0"},
                               {"train.lr", "0"},
                               {"data.limit", "8"}}));
  const std::vector<double> validations = curve(scratch / "run", "valid", "loss");
  ASSERT_EQ(validations.size(), 6);
  EXPECT_THAT(validations, Each(validations.front()));
  std::vector<double> epochs = curve(scratch / "run", "train", "loss");
  std::ranges::sort(epochs);
  EXPECT_GT(epochs.back() - epochs.front(), 1e-3);
}

TEST(Lm, ShortTextAndWindowsWithNothingToMaskGiveFiniteLosses) {
  const Scratch scratch;
  const fs::path text = scratch.write("short.txt", "a b c" + std::string(20, '\n'));
  for (const auto& [objective, tokens] : {std::pair("causal", 23), {"masked", 1}}) {
    run(lm_run(scratch / objective,
               {{"model.objective", objective},
                {"data.train", text},
                {"data.valid", text},
                {"data.max_length", objective == std::string("causal") ? "256" : "8"},
                {"train.batch_size", "1"}}),
        {.ranks = 2});
    EXPECT_THAT(curve(scratch / objective, "train", "skipped_steps"), Each(0));
    EXPECT_EQ(validation_of(scratch / objective)["tokens"], tokens);
  }
}

TEST(Lm, WhatCannotWorkIsRefused) {
  const Scratch scratch;
  const fs::path empty = scratch.write("empty.txt", "");
  const fs::path no_mask = scratch.write("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\nthe\n");
  for (const auto& [flags, message] : std::vector<std::pair<Flags, std::string>>{
           {{{"data.train", empty}}, "empty.txt has no text"},
           {{{"data.valid", empty}}, "data.valid: " + empty.string() + " has no text"},
           {{{"data.valid", scratch.write("new.txt", "zebra\n")}, {"model.objective", "masked"}},
            "no token that the model could predict"},
           {{{"data.tokens", "chars"}, {"model.objective", "masked"}},
            "chars cannot be used with the masked"},
           {{{"data.tokens", "wordpiece"},
             {"data.tokenizer", no_mask},
             {"model.objective", "masked"}},
            "has no mask token"},
           {{{"data.tokens", "bpe"}}, "data.tokenizer: missing"},
           {{{"data.tokens", "bpe"}, {"data.tokenizer", no_mask}},
            "it is bpe, but data.tokenizer has wordpiece"},
           {{{"data.min_count", "1000000"}}, "no word comes 1000000 times"},
           {{{"eval.stride", "49"}}, "text would be skipped"}}) {
    EXPECT_THAT(run(lm_run(scratch / "run", flags), {}, kBadInput).log, HasSubstr(message));
  }
  EXPECT_FALSE(fs::exists(scratch / "run"));
}

TEST(Lm, AMaskedModelFillsMasksAndServesAClassifierAndASummariser) {
  const Scratch scratch;
  run(lm_run(scratch / "lm", {{"model.objective", "masked"},
                              {"model.width", "32"},
                              {"data.train", messages() / "train.csv"},
                              {"data.valid", "null"}}));
  const std::string model = scratch / "lm/model";
  EXPECT_THAT(run({"predict", "--model", model, "--input", "-", "--output", "-"},
                  {.input = "I was [MASK] twice"})
                  .output,
              MatchesRegex("I was [^ ]+ twice\n"));

  const Flags from_it{{"model.pretrained", model}, {"data.tokenizer", "null"}};
  run(classifier_run(scratch / "classifier", from_it));
  EXPECT_GT(validation_of(scratch / "classifier")["accuracy"], 0.9);
  run(tiny_run(scratch / "summariser", from_it));
  const std::vector<double> losses = curve(scratch / "summariser", "valid", "loss");
  EXPECT_LT(losses.back(), losses.front());
}

TEST(Lm, ACharacterModelReadsWordsThatItCannotPredict) {
  const Scratch scratch;
  run(lm_run(scratch / "run",
             {{"data.tokens", "chars"}, {"data.limit", "8"}, {"train.max_steps", "2"}}));
  const auto loss_of = [&](const std::string& text) {
    Words arguments = lm_run(scratch / "eval", {{"model.pretrained", scratch / "run/model"},
                                                {"data.tokens", "chars"},
                                                {"data.valid", scratch.write("text.txt", text)}});
    arguments.insert(arguments.begin(), "eval");
    return parse_json(run(arguments).output, "output")["valid"]["loss_sum"].get<double>();
  };
  EXPECT_NE(loss_of("the bakers took"), loss_of("the sailors took"));
  const std::string forty(40, 'a');
  EXPECT_EQ(loss_of("the " + forty + "b took"), loss_of("the " + forty + "c took"));
  EXPECT_EQ(occurrences(run({"predict", "--model", scratch / "run/model", "--input", "-",
                             "--output", "-", "--generate.max_length=3"},
                            {.input = "the bakers\n\n"})
                            .output,
                        "\n"),
            2);
}

}  // namespace
}  // namespace nlptrain::testing
