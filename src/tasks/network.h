#pragma once

#include <map>
#include <memory>
#include "model_folder.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks {

/// A model with its parameters and the files that it came from. A task declares its head on
/// `parameters()`, and then calls `set_weights`.
class Network {
 public:
  /// Declares the model, and fills in the choices of one from scratch. Collective.
  Network(const Context& context, ModelFolder files, const models::Family& family,
          ModelSource& source);

  [[nodiscard]] const ModelFolder& files() const { return files_; }
  [[nodiscard]] const text::Tokenizer& tokenizer() const { return *files_.tokenizer; }
  [[nodiscard]] nn::Parameters& parameters() { return parameters_; }

  /// Null if the model is of another kind.
  template <class Interface = models::Model>
  [[nodiscard]] std::shared_ptr<const Interface> model() const {
    return std::dynamic_pointer_cast<const Interface>(model_);
  }

  /// For a head that makes another kind of model of the stored one.
  void extend_to(std::shared_ptr<const models::Model> whole) { model_ = std::move(whole); }

  /// Reads or draws the head's tensors, of which a sharded layer's come apart. Only the root calls
  /// it.
  using HeadLoader = std::function<void(const nn::WeightFiles&, std::span<const nn::NamedTensor>)>;

  /// Allocates the parameters and gives all ranks the same weights, random ones if the files have
  /// none. An Error names what to change if a node cannot hold them. Collective.
  void set_weights(const Context& context, const HeadLoader& load_head = {});

  /// Writes `config.json` and the tokenizer, with these additions.
  void describe(const fs::path& folder, const Json& config = Json::object(),
                const Json& tokenizer_config = Json::object()) const;

 private:
  ModelFolder files_;
  nn::Parameters parameters_;
  std::shared_ptr<const models::Model> base_;
  std::shared_ptr<const models::Model> model_;
  std::size_t base_tensors_ = 0;
  std::vector<std::int64_t> kept_layers_;
  std::vector<std::int64_t> kept_decoder_layers_;
};

/// An InputError if `data.max_length` is above the longest sequence that the model reads.
void require_positions(std::int64_t max_length, std::int64_t longest);

/// That of `files`, or nothing if the purpose has no use for it. Collective.
std::string fingerprint_for_training(const Context& context, const ModelFolder& files);

/// A task that is a `Network`, or a subclass of it, and splits by name.
template <class Own = Network>
class NetworkTask : public train::Task {
 public:
  [[nodiscard]] nn::Parameters& parameters() final { return network_->parameters(); }

  [[nodiscard]] const train::Split* split(const std::string& name) const final {
    return splits_.contains(name) ? splits_.at(name).get() : nullptr;
  }

  [[nodiscard]] std::string model_fingerprint() const final { return fingerprint_; }

  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping& keeping) const final {
    return network_->model()->activation_bytes(keeping);
  }

 protected:
  explicit NetworkTask(std::unique_ptr<Own> network) : network_(std::move(network)) {}

  std::unique_ptr<Own> network_;
  std::map<std::string, std::unique_ptr<train::Split>> splits_;
  std::string fingerprint_;
};

}  // namespace nlptrain::tasks
