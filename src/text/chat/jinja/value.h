#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::text::jinja {

class Value;
struct Node;
struct Sequence;
struct Mapping;
struct Loop;

using Values = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;
using Variables = std::map<std::string, Value, std::less<>>;

/// Python's kinds of sequence, which print, compare and test differently.
enum class Form : std::uint8_t { kList, kTuple, kRange, kView, kGenerator };

/// A Python value. All but a namespace are immutable, so copies share their content.
class Value {
 public:
  /// Names are views of the template's own text.
  struct Undefined {
    std::string_view name;
  };
  struct Builtin {
    std::string_view name;
  };
  struct Text {
    std::shared_ptr<const std::string> characters;
    bool is_markup = false;  ///< From the `safe` filter.
  };

  Value() = default;
  Value(Undefined undefined) : content_(undefined) {}
  Value(Builtin builtin) : content_(builtin) {}
  Value(std::nullptr_t) : content_(nullptr) {}
  Value(bool truth) : content_(truth) {}
  Value(std::int64_t number) : content_(number) {}
  Value(double number) : content_(number) {}
  Value(std::string text, bool is_markup = false);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(Values items, Form form = Form::kList);
  /// No key may repeat.
  Value(Entries entries);
  Value(const Loop& loop);
  /// The interpreter owns a namespace, so one that holds itself is no leak.
  explicit Value(Variables* space) : content_(space) {}
  explicit Value(const Node* macro) : content_(macro) {}

  static Value of(const Json& json);

  template <class Type>
  [[nodiscard]] const Type* get() const {
    return std::get_if<Type>(&content_);
  }
  [[nodiscard]] bool is_defined() const { return get<Undefined>() == nullptr; }
  [[nodiscard]] bool is_none() const { return get<std::nullptr_t>() != nullptr; }
  [[nodiscard]] bool is_given() const { return is_defined() && !is_none(); }
  [[nodiscard]] bool is_text() const { return get<Text>() != nullptr; }
  /// As in Python, a truth value is a whole number too.
  [[nodiscard]] bool is_whole() const {
    return get<std::int64_t>() != nullptr || get<bool>() != nullptr;
  }
  [[nodiscard]] bool is_number() const { return is_whole() || get<double>() != nullptr; }
  [[nodiscard]] bool is_true() const;

  // Null for a value of another type.
  [[nodiscard]] const Sequence* sequence() const { return shared<Sequence>(); }
  [[nodiscard]] const Mapping* mapping() const { return shared<Mapping>(); }
  [[nodiscard]] const Loop* loop() const { return shared<Loop>(); }

  // An InputError for a value of another type.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] double number() const;
  /// What iterating over it gives.
  [[nodiscard]] Values items() const;
  [[nodiscard]] std::int64_t length() const;

  [[nodiscard]] const char* type_name() const;
  /// Throws an InputError that says that `wanted` was expected in its place.
  [[noreturn]] void refuse(std::string_view wanted) const;

 private:
  template <class Type>
  [[nodiscard]] const Type* shared() const {
    const auto* pointer = get<std::shared_ptr<const Type>>();
    return pointer ? pointer->get() : nullptr;
  }
  void hold(const Value& part);

  std::variant<Undefined, std::nullptr_t, bool, std::int64_t, double, Text,
               std::shared_ptr<const Sequence>, std::shared_ptr<const Mapping>,
               std::shared_ptr<const Loop>, Variables*, const Node*, Builtin>
      content_;
  int depth_ = 0;  // Bounded, because printing, comparing and freeing recurse.
};

struct Sequence {
  Values items;
  Form form = Form::kList;
  mutable bool is_spent = false;  ///< Of a generator.

  [[nodiscard]] bool is_indexed() const { return form <= Form::kRange; }
};

struct Mapping {
  Entries entries;
};

/// The `loop` of one iteration.
struct Loop {
  Value items;
  std::int64_t index = 0;
};

/// Null if no entry has the key.
const Value* find_entry(const Entries& entries, const Value& key);
void set_entry(Entries& entries, const Value& key, const Value& value);

bool are_equal(const Value& one, const Value& other);
bool is_less(const Value& one, const Value& other);

struct Arguments {
  Values positional;
  std::vector<std::pair<std::string_view, Value>> named;

  /// One for each of `names`, undefined where none was given. Any other is an InputError.
  [[nodiscard]] Values bind(const std::vector<std::string_view>& names) const;
  void require_none() const;
};

}  // namespace nlptrain::text::jinja
