#include "nlptrain/train/pass_graphs.h"

#include "filler.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::train {
namespace {

// Further shapes run as usual. Each takes the driver some megabytes.
constexpr std::size_t kMostRecordings = 128;

std::vector<std::int64_t> shape_of(const Batch& batch) {
  std::vector<std::int64_t> shape = batch.sizes;
  const auto add = [&](const at::Tensor& tensor) {
    shape.push_back(tensor.defined() ? tensor.dim() : -1);
    if (tensor.defined()) shape.insert(shape.end(), tensor.sizes().begin(), tensor.sizes().end());
  };
  for (const nn::Input& input : batch.inputs) {
    shape.insert(shape.end(), {input.sequences->sequences(), input.sequences->longest()});
    for (const auto member : nn::Input::kTensors) add(input.*member);
  }
  for (const at::Tensor& target : batch.targets) add(target);
  return shape;
}

}  // namespace

// The graphs of one shape, and the batch that they read.
class PassGraphs::Recording final : public ops::GradientListener {
 public:
  Recording(const PassGraphs& owner, Batch batch) : owner_(owner), batch_(std::move(batch)) {
    graphs_ = owner.recorder_->capture(
        [&] { owner.pass(batch_, owner.bucket_size_ > 0 ? this : nullptr); });
  }

  void load(const Batch& filled) const {
    for (std::size_t i = 0; i < batch_.inputs.size(); ++i)
      batch_.inputs[i].overwrite(filled.inputs[i]);
    for (std::size_t i = 0; i < batch_.targets.size(); ++i)
      ops::upload_into(batch_.targets[i], filled.targets[i]);
  }

  void replay(ops::GradientListener* listener) const {
    if (listener != nullptr) {
      for (const at::Tensor& gradient : expected_) listener->expect(gradient);
    }
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      graphs_[i]->replay();
      if (listener == nullptr) continue;
      for (const at::Tensor& gradient : completed_[i]) listener->complete(gradient);
    }
  }

  void expect(const at::Tensor& gradient) override { expected_.push_back(gradient); }

  void complete(const at::Tensor& gradient) override {
    completed_.back().push_back(gradient);
    unsent_ += gradient.numel();
    if (unsent_ < owner_.bucket_size_) return;
    unsent_ = 0;
    completed_.emplace_back();
    owner_.recorder_->cut();
    // LibTorch warns of a graph with nothing in it.
    owner_.summed_loss_.zero_();
  }

 private:
  const PassGraphs& owner_;
  Batch batch_;
  std::vector<at::Tensor> expected_;
  std::vector<std::vector<at::Tensor>> completed_{1};  // By each graph.
  std::int64_t unsent_ = 0;
  std::vector<std::unique_ptr<ops::Graph>> graphs_;
};

PassGraphs::PassGraphs(const Split& split, const nn::Parameters& parameters,
                       std::int64_t bucket_size)
    : split_(split),
      parameters_(parameters),
      bucket_size_(bucket_size),
      gradient_scale_(parameters.values().new_zeros({})),
      summed_loss_(parameters.values().new_zeros({})),
      recorder_(ops::gpu_backend()->graph_recorder()) {}

PassGraphs::~PassGraphs() = default;

void PassGraphs::pass(const Batch& batch, ops::GradientListener* listener) const {
  const ops::RoundedWeights rounded(parameters_.whole_values());
  const at::Tensor loss = split_.loss(batch, {.loss_scale = gradient_scale_});
  ops::backward(loss, gradient_scale_, listener);
  summed_loss_.copy_(loss.detach());
}

at::Tensor PassGraphs::run(const Batch& collated, const LossWeights& weights,
                           ops::GradientListener* listener) {
  gradient_scale_.fill_(weights.scale);
  if (weights.loss_scale.defined()) gradient_scale_.mul_(weights.loss_scale);
  const at::Device device = parameters_.device();
  const std::optional<Batch> filled = with_filler(collated);
  if (!filled) {
    pass(collated.to(device), listener);
    return summed_loss_.mul(weights.scale);
  }

  const auto [entry, is_new] = by_shape_.try_emplace(shape_of(*filled));
  std::unique_ptr<Recording>& recording = entry->second;
  if (recording) {
    recording->load(*filled);
  } else if (!is_new && recordings_ < kMostRecordings) {
    recording = std::make_unique<Recording>(*this, filled->to(device));
    ++recordings_;
  }
  // A graph cannot seed flash attention's dropout at each site.
  ops::gpu_backend()->seed(collated.inputs.front().sequences->keys.front().bits());
  if (recording) {
    recording->replay(listener);
    ++replays_;
  } else {
    pass(filled->to(device), listener);
  }
  return summed_loss_.mul(weights.scale);
}

}  // namespace nlptrain::train
