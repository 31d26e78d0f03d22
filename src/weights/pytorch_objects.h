#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "nlptrain/weights/pickle.h"
#include "strided_view.h"

namespace nlptrain::weights {

struct PytorchStorage {
  std::string dtype;  ///< As safetensors spells it.
  std::uint64_t element_bytes = 0;
  std::int64_t elements = 0;

  bool operator==(const PytorchStorage&) const = default;
};

struct PytorchTensor {
  std::string storage_key;
  StridedView view;  ///< Lies within the storage.
};

/// What the pickle of a `torch.save` describes. The storages' bytes are elsewhere in the file.
struct PytorchObjects {
  std::map<std::string, PytorchStorage> storages;
  std::map<std::string, PytorchTensor> tensors;
};

/// The globals that a pickle of dense tensors needs.
const std::set<std::string>& pytorch_globals();

/// Takes the tensors of a pickled dict, and passes over its other values. Damage is an InputError
/// that leaves it to the caller to name the file.
PytorchObjects pytorch_objects(const Pickle& pickle);

}  // namespace nlptrain::weights
