#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "value.h"

namespace nlptrain::text::jinja {

/// The comments give each kind's children.
enum class Syntax : std::uint8_t {
  kLiteral,
  kName,
  kList,
  kTuple,
  kDict,       ///< Keys and values by turns.
  kAttribute,  ///< The owner.
  kItem,       ///< The owner and the key.
  kSlice,      ///< The owner, start, stop and step.
  kCall,       ///< What is called, and the arguments.
  kFilter,     ///< The value, and the arguments.
  kTest,       ///< Likewise.
  kKeyword,    ///< The value of a named argument, or a parameter's default.
  kNot,
  kAnd,
  kOr,
  kArithmetic,
  kComparison,
  kConditional,  ///< The condition, the value and the other value.

  kBody,        ///< Statements. An expression among them is printed.
  kIf,          ///< Conditions and bodies by turns.
  kFor,         ///< The target, the items, the condition, the body and the `else` body.
  kSet,         ///< The target and the value.
  kCapture,     ///< A body, as an expression whose value is what that prints.
  kMacro,       ///< The body, and a kKeyword for each parameter.
  kGeneration,  ///< The body.
  kBreak,
  kContinue,
};

struct Node {
  Syntax kind = Syntax::kLiteral;
  std::string name;  ///< Or an operator's sign.
  std::vector<Node> children;
  Value literal;
  int line = 0;
  int height = 0;
};

/// A kBody. An InputError starts with the line.
Node parse(std::string_view source);

}  // namespace nlptrain::text::jinja
