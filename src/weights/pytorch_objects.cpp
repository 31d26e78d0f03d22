#include "pytorch_objects.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::weights {
namespace {

using Kind = PickleValue::Kind;

constexpr std::size_t kMaxAxes = 64;

// The arguments of each, with the ones that matter here.
// (storage, offset, shape, strides, ...)
constexpr const char* kOldTensor = "torch._utils._rebuild_tensor";
// (storage, offset, shape, strides, requires_grad, hooks[, flags])
constexpr const char* kTensor = "torch._utils._rebuild_tensor_v2";
// (tensor, ...)
constexpr const char* kParameter = "torch._utils._rebuild_parameter";
constexpr const char* kParameterWithAttributes = "torch._utils._rebuild_parameter_with_state";
// (function, class, the function's arguments, ...)
constexpr const char* kTensorWithAttributes = "torch._tensor._rebuild_from_type_v2";

const std::map<std::string, PytorchStorage>& storage_classes() {
  static const std::map<std::string, PytorchStorage> kClasses{
      {"torch.DoubleStorage", {"F64", 8}}, {"torch.FloatStorage", {"F32", 4}},
      {"torch.HalfStorage", {"F16", 2}},   {"torch.BFloat16Storage", {"BF16", 2}},
      {"torch.LongStorage", {"I64", 8}},   {"torch.IntStorage", {"I32", 4}},
      {"torch.ShortStorage", {"I16", 2}},  {"torch.CharStorage", {"I8", 1}},
      {"torch.ByteStorage", {"U8", 1}},    {"torch.BoolStorage", {"BOOL", 1}}};
  return kClasses;
}

void require(bool condition) {
  if (!condition) throw InputError("damaged: the description is malformed");
}

const PickleValue& item(const PickleValue& container, std::size_t index, Kind kind) {
  require(index < container.items.size() && container.items[index]->kind == kind);
  return *container.items[index];
}

std::int64_t count_at(const PickleValue& container, std::size_t index) {
  const std::int64_t count = item(container, index, Kind::kInteger).integer;
  require(count >= 0);
  return count;
}

std::vector<std::int64_t> counts_at(const PickleValue& container, std::size_t index) {
  const PickleValue& tuple = item(container, index, Kind::kTuple);
  require(tuple.items.size() <= kMaxAxes);
  std::vector<std::int64_t> counts(tuple.items.size());
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = count_at(tuple, i);
  return counts;
}

// The id is ("storage", class, key, device, elements[, view]).
std::pair<std::string, PytorchStorage> parse_storage(const PickleValue& reference) {
  const PickleValue& id = item(reference, 0, Kind::kTuple);
  const auto found = storage_classes().find(item(id, 1, Kind::kGlobal).text);
  require(item(id, 0, Kind::kText).text == "storage" && found != storage_classes().end());
  if (id.items.size() > 5 && id.items[5]->kind != Kind::kNone)
    throw InputError(
        "it is a view of another, which is not supported; load and save the file again");
  // Each tensor keeps a copy of the key.
  constexpr std::size_t kLongestKey = 256;
  require(item(id, 2, Kind::kText).text.size() <= kLongestKey);
  PytorchStorage storage = found->second;
  storage.elements = count_at(id, 4);
  return {item(id, 2, Kind::kText).text, storage};
}

const PickleValue& tensor_arguments(const PickleValue& value) {
  const bool is_parameter = value.text == kParameter || value.text == kParameterWithAttributes;
  const PickleValue& call =
      is_parameter ? item(item(value, 0, Kind::kTuple), 0, Kind::kCall) : value;
  const PickleValue& arguments = item(call, 0, Kind::kTuple);
  const bool is_wrapped = call.text == kTensorWithAttributes;
  const std::string& function = is_wrapped ? item(arguments, 0, Kind::kGlobal).text : call.text;
  require(function == kTensor || function == kOldTensor);
  return is_wrapped ? item(arguments, 2, Kind::kTuple) : arguments;
}

PytorchTensor parse_tensor(const PickleValue& call) {
  const PickleValue& arguments = tensor_arguments(call);
  if (arguments.items.size() > 6 && !arguments.items[6]->items.empty())
    throw InputError("it is flagged as negated or conjugated, which is not supported");
  const auto [key, storage] = parse_storage(item(arguments, 0, Kind::kPersistent));
  const StridedView view{count_at(arguments, 1), counts_at(arguments, 2), counts_at(arguments, 3)};
  require(view.shape.size() == view.strides.size());
  const auto reached = elements_reached(view);
  if (!reached || *reached > storage.elements)
    throw InputError("damaged: it reaches beyond its storage of {} elements", storage.elements);
  return {key, view};
}

}  // namespace

const std::set<std::string>& pytorch_globals() {
  static const std::set<std::string> kGlobals = [] {
    std::set<std::string> globals{
        kOldTensor,    kTensor, kParameter, kParameterWithAttributes, kTensorWithAttributes,
        "torch.Tensor"};
    for (const auto& [name, storage] : storage_classes()) globals.insert(name);
    return globals;
  }();
  return kGlobals;
}

PytorchObjects pytorch_objects(const Pickle& pickle) {
  PytorchObjects objects;
  for (const PickleValue& value : pickle.values()) {
    if (value.kind != Kind::kPersistent) continue;
    blaming("a storage", [&] {
      const auto [key, storage] = parse_storage(value);
      if (objects.storages.try_emplace(key, storage).first->second != storage)
        throw InputError("damaged: it is described twice, differently");
    });
  }

  const PickleValue& root = pickle.root();
  for (std::size_t i = 0; root.kind == Kind::kDict && i < root.items.size(); i += 2) {
    const PickleValue& key = *root.items[i];
    const PickleValue& value = *root.items[i + 1];
    if (key.kind != Kind::kText || value.kind != Kind::kCall) continue;
    objects.tensors[key.text] = blaming(fmt::format("the tensor {:?}", utf8_prefix(key.text, 200)),
                                        [&] { return parse_tensor(value); });
  }
  if (objects.tensors.empty())
    throw InputError("not a dict of tensors; save the model's state_dict() alone");
  return objects;
}

}  // namespace nlptrain::weights
