#include "nlptrain/nn/weight_files.h"

#include <ATen/ops/empty.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/mistakes.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/sharded_files.h"

namespace nlptrain::nn {

namespace {

const std::map<std::string, at::ScalarType>& float_types() {
  static const std::map<std::string, at::ScalarType> kTypes{
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}};
  return kTypes;
}

}  // namespace

WeightFiles::WeightFiles(const fs::path& folder) : folder_(folder) {
  const fs::path adapter = folder / weights::kAdapterWeightsFile;
  const auto base =
      weights::missing_base(folder) ? std::vector<fs::path>() : weights::weight_files(folder);
  for (const fs::path& path : base) {
    const std::shared_ptr<const weights::TensorFile> file = weights::open_tensor_file(path);
    for (const auto& [name, entry] : file->tensors()) {
      const std::string modern =
          replace_all(replace_all(name, "LayerNorm.gamma", "LayerNorm.weight"), "LayerNorm.beta",
                      "LayerNorm.bias");
      tensors_[modern] = {file, name};
      if (entry.shape.size() != 2 || !float_types().contains(entry.dtype)) continue;
      const at::ScalarType type = float_types().at(entry.dtype);
      matrix_type_ = type == matrix_type_.value_or(type) && type != at::kDouble ? type : at::kFloat;
    }
  }
  if (!fs::exists(folder / weights::kAdapterConfigFile)) return;
  if (!fs::exists(adapter)) throw InputError("the adapter has no {}", weights::kAdapterWeightsFile);
  const std::shared_ptr<const weights::TensorFile> file = weights::open_tensor_file(adapter);
  for (const auto& [name, entry] : file->tensors()) {
    adapter_tensors_.push_back(name.substr(
        name.starts_with(weights::kAdapterPrefix) ? weights::kAdapterPrefix.size() : 0));
    tensors_[adapter_tensors_.back()] = {file, name};
  }
}

void WeightFiles::renumber_layers(bool of_decoder, const std::vector<std::int64_t>& kept) {
  const std::map<std::string, Location> stored = tensors_;
  for (const auto& [name, location] : stored) {
    // A layer's number is the first part of a name that is all digits.
    std::vector<std::string_view> parts = split(name, ".");
    const auto number = std::ranges::find_if(parts, [](std::string_view part) {
      return !part.empty() && std::ranges::all_of(part, is_ascii_digit);
    });
    if (number == parts.end() ||
        (std::find(parts.begin(), number, "decoder") != number) != of_decoder)
      continue;
    const auto place = std::ranges::find_if(
        kept, [&](std::int64_t layer) { return *number == std::to_string(layer); });
    if (place == kept.end()) continue;
    const std::string renumbered = std::to_string(place - kept.begin());
    *number = renumbered;
    tensors_[fmt::to_string(fmt::join(parts, "."))] = location;
  }
}

const WeightFiles::Location* WeightFiles::find(const std::string& name) const {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) found = tensors_.find(name.substr(name.find('.') + 1));
  return found == tensors_.end() ? nullptr : &found->second;
}

const WeightFiles::Location& WeightFiles::locate(const std::string& name) const {
  if (const Location* location = find(name)) return *location;
  throw InputError("{}: the weights lack the tensor {}", folder_.string(), name);
}

std::string WeightFiles::first_of(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find_if(names, std::bind_front(&WeightFiles::contains, this));
  return found == names.end() ? names.front() : *found;
}

std::vector<std::int64_t> WeightFiles::shape(const std::string& name) const {
  const Location& location = locate(name);
  return location.file->tensors().at(location.stored_name).shape;
}

void WeightFiles::read(const std::string& name, const at::Tensor& destination) const {
  const Location& location = locate(name);
  const weights::TensorFile& file = *location.file;
  const weights::TensorEntry& entry = file.tensors().at(location.stored_name);
  if (entry.shape != destination.sizes().vec()) {
    throw InputError("{}: the tensor {} has shape {}, but config.json implies {}", file.name(),
                     name, entry.shape, destination.sizes().vec());
  }
  const auto type = float_types().find(entry.dtype);
  if (type == float_types().end())
    throw InputError("{}: the tensor {} is {}, not floating-point", file.name(), name, entry.dtype);

  const bool direct = destination.is_cpu() && destination.scalar_type() == type->second &&
                      destination.is_contiguous();
  const at::Tensor stored = direct ? destination : at::empty(entry.shape, type->second);
  file.read(location.stored_name, stored.data_ptr());
  if (!direct) destination.copy_(stored);
  if (!std::isfinite(destination.sum(at::kFloat).item<double>()))
    throw InputError("{}: the tensor {} holds NaN or infinity", file.name(), name);
}

void WeightFiles::read_all(std::span<const NamedTensor> tensors) const {
  Mistakes mistakes;
  for (const NamedTensor& tensor : tensors)
    mistakes.attempt([&] { read(tensor.name, tensor.values); });
  mistakes.raise();
}

bool WeightFiles::are_equal(const std::string& first, const std::string& second) const {
  const auto values_of = [&](const std::string& name) {
    const at::Tensor values = at::empty(shape(name), at::kFloat);
    read(name, values);
    return values;
  };
  return values_of(first).equal(values_of(second));
}

void save_weights(const Parameters& parameters, const WeightSource& source, const fs::path& folder,
                  std::int64_t most_bytes_per_file, weights::Metadata metadata) {
  std::map<std::string, at::Tensor> adapters;
  for (const NamedTensor& tensor : parameters.tensors()) {
    if (is_adapter_tensor(tensor.name)) adapters[tensor.name] = ops::on_host(tensor.values);
  }
  at::Tensor current;
  const auto load = [&](const NamedTensor& tensor) {
    current.reset();
    current = source(tensor);
    const std::string module = tensor.name.substr(0, tensor.name.rfind(".weight"));
    if (adapters.contains(module + kLoraUp)) {
      const Lora& lora = *parameters.lora();
      const at::Tensor update = adapters[module + kLoraUp].mm(adapters[module + kLoraDown]);
      current =
          current.add(lora.projections.at(module).is_transposed ? update.t() : update, lora.scale())
              .contiguous();
    }
    return ops::floats_of(current);
  };
  std::vector<weights::FloatTensor> tensors;
  for (const NamedTensor& tensor : parameters.tensors()) {
    if (!adapters.contains(tensor.name))
      tensors.push_back(
          {tensor.name, tensor.values.sizes().vec(), {}, std::bind_front(load, tensor)});
  }
  metadata["format"] = "pt";
  weights::write_model_weights(folder, tensors, most_bytes_per_file, metadata);
}

}  // namespace nlptrain::nn
