#include "nlptrain/cli/settings.h"

#include <gmock/gmock.h>

#include "nlptrain/cli/config_file.h"
#include "support/scratch.h"

namespace nlptrain::cli {
namespace {

using ::testing::HasSubstr;
using testing::message_of;

const fs::path& source_folder() {
  static const fs::path kFolder = NLPTRAIN_SOURCE_DIR;
  return kFolder;
}

// Every key's value after a file and then flags.
Json resolve(const Json& file, const Json& flags = Json::object()) {
  const Settings settings({{"", {{"task", "summarization"}}}, {"c.json", file}, {"", flags}});
  return config::values_of(settings.options(), [](const config::Option&) { return true; });
}

Json resolve_text(const std::string& file, const Json& flags = Json::object()) {
  return resolve(Json::parse(file), flags);
}

TEST(Settings, AFlagBeatsTheFileAndTheResultIsAConfig) {
  const Json values = resolve_text(
      R"({"seed": 1, "train": {"lr": 1, "shuffle": false}, "data.train": {"source": "a", "target": "b"}})",
      {{"train.lr", "3e-5"}, {"data.train.target", "c"}});
  EXPECT_EQ(values["seed"], 1);
  EXPECT_EQ(values["train"]["lr"], 3e-5);
  EXPECT_EQ(values["data"]["train"], (Json{{"source", "a"}, {"target", "c"}}));
  EXPECT_EQ(resolve(values), values);
  EXPECT_EQ(resolve(values, {{"data.train", "d"}})["data"]["train"], "d");
}

TEST(Settings, RatesDefaultToThePapersOrFollowTheEncoders) {
  const Json paper = resolve_text("{}")["train"];
  EXPECT_EQ(paper["decoder_lr"], 0.2);
  EXPECT_EQ(paper["warmup_steps"], 20000);
  const Json given = resolve_text(R"({"train": {"schedule": "linear", "lr": 0.001}})")["train"];
  EXPECT_EQ(given["decoder_lr"], 0.001);
  EXPECT_EQ(given["decoder_warmup_steps"], 0);
}

TEST(Settings, TheLaterWordOnLengthWins) {
  EXPECT_EQ(resolve_text(R"({"train": {"epochs": 2, "max_steps": 9}})")["train"]["epochs"],
            nullptr);
  EXPECT_EQ(
      resolve_text(R"({"train": {"max_steps": 9}})", {{"train.epochs", "2"}})["train"]["max_steps"],
      nullptr);
  EXPECT_EQ(resolve_text(R"({"generate": {"min_length": 50}})",
                         {{"generate.max_length", "9"}})["generate"]["min_length"],
            9);
}

TEST(Settings, MistakesNameTheKey) {
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"train": {"bach_size": 1}})",
            "c.json: train.bach_size: no such key for the task summarization; did you mean "
            "train.batch_size?"},
           {R"({"trian": {"lr": 1}})", "did you mean train.lr?"},
           {R"({"beam_size": 1})", "did you mean generate.beam_size?"},
           {R"({"train": {"learning_rate": 1}})", "did you mean train.lr?"},
           {R"({"train": 3})", "c.json: train: expected keys with values"},
           {R"({"train": {"batch_size": 0}})",
            "train.batch_size: expected a whole number of at least 1, got 0"},
           {R"({"train": {"batch_size": 1.5}})", "train.batch_size: expected a whole number"},
           {R"({"train": {"lr": "nan"}})", "train.lr: expected a number"},
           {R"({"model": {"dropout": 1}})",
            "model.dropout: expected a number of at least 0 and below 1"},
           {R"({"eval": {"metric": "bleu"}})", "eval.metric: expected one of: loss, rouge1"},
           {R"({"generate": {"min_length": 9, "max_length": 8}})",
            "generate.min_length: 9 is above"},
           {R"({"data": {"train": {"target": "b"}}})", "data.train.source: missing"},
           {R"({"gpu": {"collectives": "gloo"}})",
            "gpu.collectives: expected one of: nccl, mpi"}}) {
    const Json values = Json::parse(file);
    const std::string actual = message_of([&] { resolve(values); });
    EXPECT_THAT(actual, HasSubstr(message));
  }
}

TEST(Settings, AllMistakenKeysAreNamedAtOnce) {
  EXPECT_THAT(message_of([] {
                resolve_text(R"({"sede": 1, "data": {"encoding": "klingon"}})",
                             {{"train.lr", "x"}});
              }),
              ::testing::AllOf(HasSubstr("sede: "), HasSubstr("data.encoding: expected auto or"),
                               HasSubstr("--train.lr: ")));
}

TEST(Settings, ADecimalCommaIsReadUnlessItMayGroupThousands) {
  EXPECT_EQ(resolve_text("{}", {{"train.lr", "0,001"}})["train"]["lr"], 0.001);
  EXPECT_THAT(message_of([] { resolve_text("{}", {{"train.max_steps", "1,000"}}); }),
              HasSubstr("expected a whole number"));
}

TEST(Settings, GlueHasItsUsualRecipeAndOnlyItsOwnKeys) {
  const Json values = resolve_text(R"({"task": "glue", "data": {"name": "sts_b"}})");
  EXPECT_EQ(values["data"]["name"], "STS-B");
  EXPECT_EQ(values["data"]["max_length"], 128);
  const Json recipe = {{"batch_size", 32}, {"lr", 2e-5}, {"epochs", 3}, {"schedule", "linear"}};
  for (const auto& [key, value] : recipe.items()) EXPECT_EQ(values["train"][key], value) << key;
  EXPECT_EQ(resolve(values), values);
  EXPECT_THAT(
      message_of([] { resolve_text(R"({"task": "glue", "data": {"label": "a"}})"); }),
      HasSubstr(
          "data.label: no such key for the task glue (it is for classification and tagging)"));
  EXPECT_THAT(message_of([] { resolve_text(R"({"task": "glue", "distill": {"alpha": 1.5}})"); }),
              HasSubstr("distill.alpha: expected a number of at least 0 and at most 1"));
}

TEST(Settings, AListMayBeWrittenAsText) {
  const auto columns = [](const Json& value) {
    return resolve({{"task", "classification"}}, {{"data.text", value}})["data"]["text"];
  };
  EXPECT_EQ(columns("a,b"), Json::array({"a", "b"}));
  EXPECT_EQ(columns(R"(["a,b"])"), Json::array({"a,b"}));
  EXPECT_THAT(message_of([&] { columns("a,b,c"); }), HasSubstr("at most 2"));
  EXPECT_THAT(message_of([&] { columns(Json::array()); }), HasSubstr("expected a list"));
}

TEST(Settings, TheLaterWayToValidateWins) {
  const std::string file = R"({"task": "classification", "data": {"valid_fraction": 0.1}})";
  EXPECT_EQ(resolve_text(file, {{"data.valid", "v.csv"}})["data"]["valid_fraction"], 0);
  EXPECT_THAT(message_of([&] {
                resolve_text(file, {{"data.valid", "v.csv"}, {"data.valid_fraction", 0.2}});
              }),
              HasSubstr("leave one of them out"));
}

TEST(ConfigFile, YamlEqualsJsonAndErrorsGiveTheLine) {
  const testing::Scratch folder;
  EXPECT_EQ(resolve(read_config_file(
                folder.write("c.yaml", "train:\n  lr: 1e-3\n  shuffle: no\n  epochs: ~\n"))),
            resolve(read_config_file(folder.write(
                "c.json", "// A comment\n{\"train\": {\"lr\": 0.001, \"shuffle\": false}}"))));
  EXPECT_THAT(message_of([&] { read_config_file(folder.write("c.json", "{\n\"a\": 1,\n}")); }),
              HasSubstr("c.json:3:"));
  EXPECT_THAT(message_of([&] { read_config_file(folder.write("c.yml", "a: 1\na: 2\n")); }),
              HasSubstr("c.yml:2:"));
  EXPECT_THAT(message_of([&] { read_config_file(folder.write("c.yml", "a: &x [*x]\n")); }),
              HasSubstr("c.yml:1:"));
}

TEST(ConfigFile, EveryShippedOneIsValid) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator(source_folder() / "configs")) {
    EXPECT_NO_THROW(resolve(read_config_file(entry.path()))) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(Settings, EveryKeyIsInTheManual) {
  const std::string manual = read_file(source_folder() / "docs" / "configuration.md");
  for (const KeyDescription& option : all_keys()) {
    const auto is_part = [&](const char* split) {
      return option.key.starts_with(fmt::format("{}.", split));
    };
    if (std::ranges::any_of(tasks::kSplitKeys, is_part)) continue;
    EXPECT_NE(manual.find("`" + option.key + "`"), std::string::npos) << option.key;
  }
}

}  // namespace
}  // namespace nlptrain::cli
