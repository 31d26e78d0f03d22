#pragma once

#include <memory>
#include <string>
#include <vector>
#include "nlptrain/models/blueprint.h"
#include "nlptrain/models/model.h"

namespace nlptrain::models {

/// Which interface a family's models have.
enum class Kind : std::uint8_t { kEncoder, kCausalDecoder, kSeq2Seq };

struct Family {
  std::vector<std::string> model_types;  ///< As in `config.json`.
  Kind kind = Kind::kEncoder;

  /// Declares a model's parameters, and fills in the choices of one from scratch. What cannot run
  /// as it would in `transformers` is an InputError.
  std::unique_ptr<Model> (*make)(nn::Parameters&, const Blueprint&, Choices&) = nullptr;

  /// Optional. The keys of `config.json` that the stored weights overrule.
  Json (*inspect_weights)(const Blueprint&) = nullptr;

  /// Optional. The most tokens that an encoder-decoder with this config reads or writes.
  std::int64_t (*positions)(const Json& config, const std::string& file) = nullptr;

  bool reads_spellings = false;
  bool groups_queries = false;        ///< Whether it takes `Choices::kv_heads`.
  std::int64_t usual_vocabulary = 0;  ///< For a config that gives none, if it may.
  std::string summary_prefix;         ///< What it reads before an article, unless its config says.
  bool is_summariser = false;         ///< Or else an encoder-decoder is taken for a translator.
  bool is_pooler = kind != Kind::kSeq2Seq;  ///< Whether its models are a `Pooler`.
};

template <class Concrete, auto... kArguments>
std::unique_ptr<Model> make(nn::Parameters& parameters, const Blueprint& blueprint,
                            Choices& choices) {
  return std::make_unique<Concrete>(parameters, blueprint, choices, kArguments...);
}

const std::vector<Family>& all_families();

/// The family of a `config.json`; null if there is none.
const Family* find_family(const Json& config);

/// Whether the config is of a family of this kind.
bool is_of_kind(const Json& config, Kind kind);

/// Whether the config is of an encoder-decoder that writes, and does not classify.
bool is_writer(const Json& config);

/// What a model from scratch is.
const Family& default_family(Kind kind, bool reads_spellings = false);

/// "an encoder" and so on.
std::string name_of(Kind kind);

}  // namespace nlptrain::models
