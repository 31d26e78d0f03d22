#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"

namespace nlptrain::weights {

struct PickleValue {
  enum class Kind : std::uint8_t {
    kNone,
    kInteger,    ///< Booleans too.
    kRawNumber,  ///< A float, or an integer beyond 64 bits. `text` has its bytes.
    kText,       ///< Byte strings too.
    kTuple,
    kList,
    kDict,        ///< `items` has each key and then its value, in the order they were set.
    kGlobal,      ///< `text` is "module.name".
    kCall,        ///< Described, never made: `text` names the global, and `items` has one tuple.
    kPersistent,  ///< A reference to data outside the pickle. `items` has its id.
  };

  Kind kind = Kind::kNone;
  std::int64_t integer = 0;
  std::string text;
  std::vector<const PickleValue*> items;  ///< These may form cycles.
};

/// The values of one Python pickle, of protocol 2 to 5. Nothing in it is run. An OrderedDict
/// becomes a dict, without its attributes.
class Pickle {
 public:
  /// Reads the pickle that starts at `begin` and stops before `limit`. Damage, and any global
  /// but OrderedDict and the `allowed` ones, is an InputError.
  Pickle(const InputFile& file, std::uint64_t begin, std::uint64_t limit,
         const std::set<std::string>& allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const PickleValue& root() const { return *root_; }
  /// All that were made, each once.
  [[nodiscard]] const std::deque<PickleValue>& values() const { return values_; }
  /// The offset of the byte after the pickle.
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
  std::uint64_t end_ = 0;
};

}  // namespace nlptrain::weights
